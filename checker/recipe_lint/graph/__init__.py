"""The library graph, which rules, evidence and pictures all read."""
