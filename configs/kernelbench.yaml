# KernelBench's tolerances, and its leniency about changed inputs.
trials: 5
extra_trials: false
tolerance_fp64: 1e-4
scale_tolerance: false
arbiter_multiple: null
allow_input_changes: true
