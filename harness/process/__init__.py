"""Child processes that start fast, stay inside their limits and never outlive the run.

owner ── ForkServer ─ fork server (torch imported, CUDA untouched)
  │                  └─ supervisor (enforces limits, and cleans up)
  └───── Channel ─────── └─ worker (a judge, a candidate or a build)
"""
