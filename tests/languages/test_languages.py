"""The records name functions and exceptions of other packages, which must still be there."""

import ast
import pkgutil

import pytest

from harness import languages


@pytest.mark.parametrize("language", languages.LANGUAGES, ids=lambda one: one.name)
def test_every_name_in_a_record_exists(language):
    pytest.importorskip(language.package or "torch")
    for name in (*language.launchers, *language.compilers, *language.compile_errors):
        assert callable(pkgutil.resolve_name(name))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@triton.jit\ndef kernel(): ...", ["Triton"]),
        ("load_inline('x', '', cuda_sources=source)", ["CUDA"]),
        ("load_inline('x', source, cuda_sources=[])", []),
        ("'triton and cuda_sources'", []),
    ],
)
def test_kernels_are_recognised_by_the_syntax_tree(text, names):
    assert [one.name for one in languages.used_in(ast.parse(text))] == names
