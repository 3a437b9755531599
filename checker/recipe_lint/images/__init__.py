"""Container images and other tar archives of installed files, read where they lie."""
