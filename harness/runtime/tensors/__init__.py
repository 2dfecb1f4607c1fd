"""Inputs and outputs: how they are laid out, copied between processes, and guarded."""
