"""The checks that know Nix."""
