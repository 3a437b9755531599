"""Build scripts, read as bash and never run."""
