"""CuPy's probe. Its facts and rules are in rules/packs/cupy.yaml."""
