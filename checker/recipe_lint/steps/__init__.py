"""The load, compile and device steps: what a probe is given, and what its run shows."""
