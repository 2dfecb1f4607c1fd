"""The trusted side: inputs, the reference, the verdict and the statistics.

A judge is a process that serves one problem on one device and never runs a solution's code.
`verdict.py` is the place to start reading.
"""
