"""Users' files: finding them, pairing them, and loading a problem's reference."""
