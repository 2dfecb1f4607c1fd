"""Measures how fast a solution is, and how fast the device allows it to be."""
