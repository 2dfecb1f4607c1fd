"""Settings: what they are, how they are read, and what `seed` means for one job."""
