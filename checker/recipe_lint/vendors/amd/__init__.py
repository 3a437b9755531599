"""AMD: its GPU code and architectures, the labels of ROCm builds, and its kernel driver."""
