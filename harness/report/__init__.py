"""The ways that results reach people. Each module turns data into text; `cli` does the printing."""
