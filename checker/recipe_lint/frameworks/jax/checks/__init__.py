"""The checks that know JAX."""
