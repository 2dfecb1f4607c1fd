"""The closed set of things worth knowing about a result, beside its status."""

from harness.core.enums import StrEnum


class Finding(StrEnum):
    """A code, with what it means and what to do about it. A result adds what was seen."""

    remedy: str

    def __new__(cls, code: str, remedy: str = "") -> "Finding":
        member = str.__new__(cls, code)
        member._value_ = code
        member.remedy = remedy
        return member

    FRAGILE = (
        "fragile",
        "It is right only on the problem's own values, and must be on those that the reason names.",
    )
    NO_CUSTOM_KERNEL = (
        "no_custom_kernel",
        "PyTorch's own operators did all the work. Call your kernel from forward.",
    )
    KERNELS_UNUSED = (
        "kernels_unused",
        "It brings kernels, and none of them ran. Unless another workload runs one, call them "
        "from forward, and do not fall back to PyTorch.",
    )
    EXTENSION_UNUSED = (
        "extension_unused",
        "An extension was built and never called. Call it or remove it.",
    )
    SWALLOWED_BUILD_FAILURE = (
        "swallowed_build_failure",
        "A build failed and the solution went on without it. Mend the compiler error.",
    )
    BACKEND_FLAGS = (
        "backend_flags",
        "It changed torch.backends flags, which may explain the speedup. Compare it with "
        "--baseline tf32.",
    )
    LOW_PRECISION = (
        "low_precision",
        "It is within tolerance but far less exact than the reference. Look for TF32, half "
        "precision or a long serial sum.",
    )
    ARBITRATED = (
        "arbitrated",
        "It misses the reference, but is about as exact as that is. Nothing needs mending.",
    )
    WEIGHTS_COPIED = (
        "weights_copied",
        "Its constructor draws other weights than the reference's, so they were copied in. "
        "Create the same layers in the same order.",
    )
    INPUT_CHANGED = (
        "input_changed",
        "It changed an input that the reference leaves alone, and the settings allow that. "
        "Write to a new tensor.",
    )
    INPUT_NOT_UPDATED = (
        "input_not_updated",
        "The reference changes an input in place and the solution does not. Do so too if "
        "callers rely on it.",
    )
    STATE_DIFFERS = (
        "state_differs",
        "Its outputs match, but a buffer does not end up as the reference's does. Update running "
        "statistics and other state as the reference does.",
    )
    SMALL_VALUES_WRONG = (
        "small_values_wrong",
        "A part of an output that is far smaller than the rest is wrong by its own measure. "
        "Compute it instead of rounding it away.",
    )
    TOKEN_KERNEL = (
        "token_kernel",
        "Its own kernels handle almost none of the data. Move real work from PyTorch into them.",
    )
    RACE = (
        "race",
        "Two threads touch the same memory with no barrier between them, so the result depends on "
        "their order. Add a barrier, or use an atomic.",
    )
    EMULATED = (
        "emulated",
        "Its kernels ran in software on the CPU, so it has no time. Judge it on a GPU for one.",
    )
    SHRUNK = (
        "shrunk",
        "It was judged at reduced sizes, which can hide index overflow and limits on the grid. "
        "Judge it on a GPU without --shrink for the full ones.",
    )
    FEW_CALLS = (
        "few_calls",
        "It is far slower than the reference, so it got fewer or smaller trials and samples. Set "
        "slow_budget_s to null to have them all taken.",
    )
    MARKDOWN_FENCES = (
        "markdown_fences",
        "The code was read from between Markdown fences. Save the code alone.",
    )
    CLASS_NAMED_MODEL = (
        "class_named_model",
        "The file has no ModelNew, so its Model was judged. Rename the class.",
    )
    SEVERAL_ANSWERS = (
        "several_answers",
        "The mismatch is of a kind that another right answer would give. If other answers are "
        "right too, give the problem check_outputs.",
    )
    TIED_DRAWS = (
        "tied_draws",
        "The reference fails unless equal sizes get equal draws. Draw each size once in "
        "get_inputs and reuse it.",
    )
    TRIAL_LEFT_OUT = (
        "trial_left_out",
        "The reference fails on some shapes that the problem draws, so they were not tried. "
        "Vary only the sizes that the model accepts.",
    )
    FIXED_INPUTS = (
        "fixed_inputs",
        "get_inputs gives the same values every time, so a solution could replay its answer. "
        "Fractional ones were rescaled for each call. Draw the inputs at random.",
    )
    WEAK_PROBLEM = (
        "weak_problem",
        "The output varies by less than the tolerance, so a pass says little. Run audit.",
    )
    NOT_SANITIZED = (
        "not_sanitized",
        "compute-sanitizer could not check it. It needs a GPU and the CUDA toolkit; run doctor.",
    )
    NO_COUNTERS = (
        "no_counters",
        "Nsight Compute gave no counters. It needs a GPU, ncu, and the driver's permission to "
        "read them.",
    )
    BASELINE_FAILED = (
        "baseline_failed",
        "A baseline could not run this reference, so it has no time. Leave it out of --baseline.",
    )
    BELOW_LIMIT = (
        "below_limit",
        "It is faster than moving the data or doing the arithmetic should allow. Check that it "
        "does all the work. A reference that reads or computes more than it needs can explain it.",
    )
    THROTTLED = (
        "throttled",
        "The card lowered its clocks while timing. Check its cooling and power limit, and rerun.",
    )
    GPU_SHARED = (
        "gpu_shared",
        "Another process was on the card while timing. Stop it, or pick a card with --device.",
    )
    GPU_FULL = (
        "gpu_full",
        "The card was too full for both sides to keep their memory, so the times include getting "
        "it again. Use a smaller size or a larger card.",
    )
    UNCONVERGED = (
        "unconverged",
        "The speedup is less precise than asked. Quieten the machine or raise timing_budget_s.",
    )
