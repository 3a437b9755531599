"""pip: wheels, site-packages and virtual environments."""
