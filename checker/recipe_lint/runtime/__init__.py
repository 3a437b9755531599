"""The runtime stage: starts the probe in the target, and turns what happened into causes."""
