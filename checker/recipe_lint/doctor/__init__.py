"""`recipe-lint doctor`: the packages and this machine, judged together."""
