"""One reader for each kind of target. They know formats, and nothing about rules."""
