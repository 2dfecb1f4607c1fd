"""Child processes that start fast, stay inside their limits and never outlive the run.

owner ── Server ─ fork server (torch imported, CUDA untouched)
  │                  └─ keeper (limits and clean-up)
  └───── Channel ─────── └─ worker (a judge, a candidate or a build)
"""
