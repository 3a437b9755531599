"""JAX: XLA's stubs, the probe, and the causes behind XLA's errors."""
