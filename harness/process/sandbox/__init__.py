"""Confines a worker, with what Linux offers to any user: Landlock and seccomp.

A worker confines itself as it starts, before it is sent any code, and cannot undo that. There are
no namespaces, so it also works in a container that forbids them.
"""
