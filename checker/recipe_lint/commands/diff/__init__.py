"""`recipe-lint diff`."""
