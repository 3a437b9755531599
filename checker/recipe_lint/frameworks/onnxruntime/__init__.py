"""ONNX Runtime's probe. Its facts and rules are in rules/packs/onnxruntime.yaml."""
