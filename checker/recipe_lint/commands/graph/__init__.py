"""`recipe-lint graph`."""
