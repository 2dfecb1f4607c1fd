"""Sends to the stock build every source that could mean something else under the stand-ins.

Each function gives its objection, or an empty string.
"""

import re

from harness.build.capture import INCLUDE
from harness.build.light import tokens
from harness.build.light.names import Names, stand_ins
from harness.build.spec import BuildSpec

_TORCH_HEADER = re.compile(r"(torch|ATen|c10|caffe2|pybind11|THC?)/|Python\.h")
# Flags that bear on the code made, and not on whether PyTorch's headers compile.
_HARMLESS_FLAG = re.compile(
    r"-O(\d|s|fast)?|-g|-w|-v|-W(all|no-.*)|-[DUlL].+|-Wl,-rpath.*|-m(arch=|tune=|avx|sse|fma).*"
    r"|-f(PIC|openmp(-simd)?|fast-math|no-math-errno|no-trapping-math|unroll-loops|tree-vectorize)"
    r"|--?(std=c\+\+20|use_fast_math|lineinfo|restrict|extra-device-vectorization)"
    r"|--?(expt-)?(relaxed-constexpr|extended-lambda)|-Xptxas|-Xcompiler|-gencode|-arch"
    r"|--?(gencode|arch|maxrregcount|ptxas-options|Xptxas|ftz|fmad|prec-div|prec-sqrt)=.*"
    r"|arch=compute_.*|sm_\d+a?"
)
_RISKY_CODE = {
    r"\busing\s+namespace\s+(::\s*)?(torch|at|c10)\b": "it uses a whole PyTorch namespace",
    r"\bnamespace\s+(torch|at|c10|py|pybind11|caffe2)\b": "it adds to a PyTorch namespace",
    r"[(,]\s*\{\s*\}\s*[,)]": "it passes {}, which picks among overloads that the stand-ins lack",
    r"\b(decltype|sizeof|typeid)\s*\(\s*(torch|at|c10)\b": "it inspects a PyTorch type",
    r"\boperator\s*[^\w\s(\[]+\s*\([^)]*\bTensor\b": "it defines an operator on tensors",
    r"__(global|device)__[^;{]*\b(Tensor|IntArrayRef|Scalar)\b": "device code takes a host type",
    r"(?i:harness_light)": "it names the stand-ins' own namespace",
}


def objection_to_form(spec: BuildSpec) -> str:
    if spec.other_include_paths or not spec.python_module:
        return "it has outside include paths, or is no Python module"
    for flag in _flags(spec) + " ".join(spec.ldflags).split():
        if not _HARMLESS_FLAG.fullmatch(flag):
            return f"it is built with {flag}"
    for text in spec.files.values():
        for header in INCLUDE.findall(text):
            if _TORCH_HEADER.match(header) and header not in stand_ins():
                return f"it includes {header}"
        code = tokens.code_only(text)
        for pattern, objection in _RISKY_CODE.items():
            if re.search(pattern, code):
                return objection
    return ""


def objection_to_names(spec: BuildSpec, names: Names) -> str:
    flagged = {re.split(r"\W", flag[2:])[0] for flag in _flags(spec) if flag.startswith("-D")}
    for text in spec.files.values():
        code = tokens.code_only(text)
        early = flagged | set(tokens.DEFINE.findall(_before_torch(text)))
        if clash := (early - {"NDEBUG"}) & names.words:
            return f"its macro {min(clash)} would rewrite PyTorch's headers"
        if clash := set(tokens.WORD.findall(code)) & names.macros:
            return f"PyTorch's headers have a macro {min(clash)}"
        declared = list(tokens.declarations(code))
        for _, name, parameters in declared:
            if name in names.globals:
                return f"PyTorch's headers also declare {name}"
            if name in names.operators and "Tensor" in (parameters or []):
                mentions = len(re.findall(rf"(?<![\w.:>]){name}\s*\(", code))
                if mentions > sum(one.name == name for one in declared):
                    return f"a call of its {name} could find PyTorch's"
    return ""


def _flags(spec: BuildSpec) -> list[str]:
    return " ".join(spec.cflags + spec.cuda_cflags).split()


def _before_torch(text: str) -> str:
    """The text up to the last of PyTorch's headers that is included for the first time."""
    first: dict[str, int] = {}
    for match in INCLUDE.finditer(text):
        if _TORCH_HEADER.match(match[1]):
            first.setdefault(match[1], match.start())
    return text[: max(first.values(), default=0)]
