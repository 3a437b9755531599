"""What `doctor` learns about this machine. It gathers facts; rules judge them."""
