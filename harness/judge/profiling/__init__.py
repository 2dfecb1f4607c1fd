"""Figures that tell an author where the time goes. None of them bears on a verdict."""
