"""Whether an absence is a fault. docs/verdicts.md explains need, supply and the table."""
