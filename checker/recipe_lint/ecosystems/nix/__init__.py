"""Nix and Guix: store paths and their closures."""
