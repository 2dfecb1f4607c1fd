"""The checks that a solution is right, one to a module. Each returns `Evidence`."""
