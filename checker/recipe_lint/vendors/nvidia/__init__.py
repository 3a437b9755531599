"""NVIDIA: CUDA's GPU code, versions and driver."""
