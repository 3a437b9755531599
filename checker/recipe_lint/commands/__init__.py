"""The command line, the Python API, and the flow that they share."""
