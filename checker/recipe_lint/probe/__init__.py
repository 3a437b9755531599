"""The code that the checked environment's own Python runs. It reports; it does not judge.

It is copied to a temporary folder, so it imports nothing else of ours, and keeps to the
standard library of Python 3.8 beside what it examines.
"""
