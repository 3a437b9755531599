"""`recipe-lint doctor`."""
