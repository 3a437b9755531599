"""The typed checks that rules are built from. Every module here registers its own."""
