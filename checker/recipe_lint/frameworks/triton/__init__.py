"""Triton's probe. Its facts and rules are in rules/packs/triton.yaml."""
