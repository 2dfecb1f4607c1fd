"""The untrusted side: a fresh process that runs one solution.

Everything here runs beside the solution, and never sees an expected output or the seed of an input.
Trusted code imports only `protocol`, and talks to the process through `judge/solution/`.
"""
