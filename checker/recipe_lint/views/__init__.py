"""What `graph`, `diff` and `audit` make of the pipeline's results."""
