"""What computes on the GPU."""
