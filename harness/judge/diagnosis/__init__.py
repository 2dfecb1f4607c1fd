"""Explains a failure to its author. Nothing here runs for a pass, or changes a status."""
