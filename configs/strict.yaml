# For rankings and rewards: more trials, and no pass without a kernel that is right in general.
trials: 16
timing_precision: 0.005
timing_budget_s: 5
reject:
  - fragile
  - no_custom_kernel
  - extension_unused
  - swallowed_build_failure
  - token_kernel
  - state_differs
  - small_values_wrong
  - weak_problem
  - race
