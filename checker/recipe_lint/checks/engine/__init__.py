"""Rules over checks: which ones run, and how their answers become a report."""
