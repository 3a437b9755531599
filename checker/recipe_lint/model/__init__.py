"""The records that readers produce: packages, and the files around them."""
