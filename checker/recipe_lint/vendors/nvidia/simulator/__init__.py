"""A simulated NVIDIA GPU. It holds memory and checks modules, and runs no kernel."""
