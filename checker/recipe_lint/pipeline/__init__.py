"""From targets to reports. `flow.py` has the steps in order."""
