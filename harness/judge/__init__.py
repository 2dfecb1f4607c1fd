"""The trusted side: inputs, the reference, the verdict and the statistics.

A judge is a process that serves one job at a time on one device, and never runs a solution's code.
`examination.py` is the place to start reading.

    reference/    the problem's model, and its inputs
    solution/     the client of the candidate process, in which the solution runs
    comparison/   whether one call's outputs are the reference's
    correctness/  the checks, each a series of such calls
    timing/       the samples, the baselines, the profile and the roofline
    diagnosis/    what a failure looks like, for its author
    profiling/    where a pass spends its time, for its author
"""
