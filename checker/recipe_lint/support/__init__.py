"""Small tools that know nothing about packages or rules."""
