"""Reads facts out of ELF files. It is told what to look for, and knows no rules."""
