"""Leaderboards: results are sorted by entrant, scored, and then ranked."""
