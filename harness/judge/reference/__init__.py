"""The problem's side of a comparison: its model, its inputs, and stronger baselines."""
