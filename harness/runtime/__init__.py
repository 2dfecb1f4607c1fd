"""Constructing and calling a model.

The judge runs the reference through this code and the candidate runs the solution through it,
which is what puts the two under the same conditions.
"""
