"""The code that the checked environment's own Python runs. It reports; it does not judge.

Every folder called `probe` is copied to a temporary folder, and nothing else of ours is. So probes
import only each other, what they examine, and the standard library of Python 3.8.
"""
