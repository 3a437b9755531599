"""The probe for any package: import it, and open each of its libraries. Others build on it."""
