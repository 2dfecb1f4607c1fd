"""Decides whether one call of a solution gave the reference's answer."""
