"""The checks that know CUDA."""
