"""conda: archives, prefixes, channels and embedded recipes."""
