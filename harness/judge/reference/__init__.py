"""The problem's side of a comparison: its module, its model and its inputs."""
