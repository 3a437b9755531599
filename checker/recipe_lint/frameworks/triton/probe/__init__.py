"""Triton's steps. See runtime/probe/ for what a probe may import."""
