"""A problem's sizes: reading them from its source, and judging it at other ones."""
