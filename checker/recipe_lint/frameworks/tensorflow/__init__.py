"""TensorFlow's probe. Its facts and rules are in rules/packs/tensorflow.yaml."""
