"""Compiles extensions: PyTorch's own build, with light headers where they serve, in a cache."""
