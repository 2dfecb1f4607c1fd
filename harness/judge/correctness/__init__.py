"""Checks that a solution is right. Each module is one check, or a tool that checks share."""
