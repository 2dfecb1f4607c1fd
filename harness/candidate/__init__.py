"""The untrusted side: a fresh process that runs one solution.

`handle` is the owner's end and trusts nothing that it hears. The other modules run beside the
solution. They never see an expected output or the seed of an input.
"""
