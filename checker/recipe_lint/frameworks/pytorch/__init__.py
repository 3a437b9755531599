"""PyTorch's probe. Its facts and rules are in rules/packs/pytorch.yaml."""
