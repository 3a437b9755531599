"""Who makes the GPU."""
