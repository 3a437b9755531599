"""Calls into NVIDIA's driver. See runtime/probe/ for what a probe may import."""
