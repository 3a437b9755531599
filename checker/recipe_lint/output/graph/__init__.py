"""The library graph as a picture: a tree, DOT, JSON or a page."""
