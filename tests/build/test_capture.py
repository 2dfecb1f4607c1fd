"""From the arguments of `load` to a spec: flags, variables and include folders."""

import pytest
from support import write

from harness.build.capture import capture
from harness.core.settings.config import load_config

MODULE = """#include <torch/extension.h>
#include <project.h>
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("f", &f); }
"""


def captured(folder, source="a.cu", text="", **arguments):
    scratch = write(folder / "scratch", {source: text})
    return capture({"name": "x", "sources": [scratch / source], **arguments}, scratch)


@pytest.mark.parametrize(
    "form",
    [["-I{}"], ["-I", "{}"], ["-O2 -I {}"], ["-isystem", "{}"], ["--include-path", "{}"]],
)
def test_an_include_folder_is_kept_and_read_however_it_is_given(tmp_path, form):
    folder = write(tmp_path / "mes entêtes", {"project.h": "int one;"})
    flags = [flag.format(f"'{folder}'") for flag in form]
    spec = captured(tmp_path, text="#include <project.h>", extra_cuda_cflags=flags)
    assert spec.cuda_cflags[-1] in (f"-I'{folder}'", f"-isystem '{folder}'")
    assert list(spec.other_headers.values()) == ["int one;"]


@pytest.mark.parametrize(
    "flags",
    [
        ["-arch=native"],
        ["-arch", "native"],
        ["-arch native"],
        ["--gpu-architecture=native"],
        ["--gpu-architecture", "native"],
    ],
)
def test_native_means_the_architecture_in_use(tmp_path, flags):
    others = ["-Xcompiler", "-march=native", "-DTEXT='\"a  b\"'"]
    assert captured(tmp_path, extra_cuda_cflags=flags + others).cuda_cflags == others


@pytest.mark.nvcc
def test_nvccs_variables_reach_the_build_and_its_key(host, tmp_path, monkeypatch):
    builder = host.builder(load_config().base)
    text = "static_assert(BEFORE + AFTER == 3);"
    without = captured(tmp_path, text=text, is_python_module=False)
    monkeypatch.setenv("NVCC_PREPEND_FLAGS", "-DBEFORE=1")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", "-DAFTER=2 -arch=native")
    spec = captured(tmp_path, text=text, is_python_module=False)
    assert builder.build(spec, tmp_path).status is None
    assert builder.key(spec) != builder.key(without)


def test_a_projects_own_include_folder_is_built_the_light_way(host, tmp_path):
    header = "inline torch::Tensor f(torch::Tensor x) { return x.relu(); }"
    folder = write(tmp_path / "include", {"project.h": header})
    spec = captured(tmp_path, "a.cpp", MODULE, extra_include_paths=[folder])
    build = host.builder(load_config().base).build(spec, tmp_path)
    assert (build.status, build.way) == (None, "light"), build.why_stock
