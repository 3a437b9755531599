"""The load step for any Python package. See runtime/probe/ for what a probe may import."""
