"""Other formats' functions as a `Model` and a `ModelNew`.

The modules that `harness.problem.formats` writes call these. Nothing else in the judge does.
"""
