"""What a new build lost or gained."""
