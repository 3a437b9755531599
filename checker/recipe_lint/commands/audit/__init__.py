"""Every published build that matches a spec, against the rules."""
