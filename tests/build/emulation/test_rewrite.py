import pytest

from harness.build.emulation.rewrite import rewrite


def rewritten(text):
    return rewrite(text, has_device_code=True)


@pytest.mark.parametrize(
    ("before", "kernel"),
    [
        ("", "k"),
        ("if (n > 0) ", "ns::k<float, (N > 1)>"),
        ("else ", "::k <std::pair<int, int>>"),
        ("case 1:", "table[i + 1]"),
        ("return ", "(*pointer)"),
        ("{", "self->kernels.first"),
        ("#define GO(x) ", "k_ ## x"),
    ],
)
def test_a_launch_is_found_whatever_names_its_kernel(before, kernel):
    text = rewritten(f"{before}{kernel}<<<n >> 1, sizeof(T<int>)>>>(a, NULL);")
    assert text.startswith(f"{before} ::emulation::configure(EMULATION_NAME({kernel}), ")
    assert text.endswith(f"{kernel}(emulated...); }}, n >> 1, sizeof(T<int>))(a, nullptr);")


@pytest.mark.parametrize(
    "text",
    [
        "// k<<<1, 1>>>(x); kCUDA\n/* extern __shared__ float s[]; */",
        'puts("k<<<1, 1>>>(x) \\" kCUDA"); auto s = R"(asm("x");)";',
        "friend S& operator<<<T>(S&, V<V<V<int>>>(x));",
        'asm volatile("" ::: "memory");',
        "int kCUDAs = 1'000 + 2'000; __attribute__((__noinline__)) void f();",
    ],
)
def test_what_only_looks_like_cuda_is_left_alone(text):
    assert rewritten(text) == text


@pytest.mark.parametrize("ending", ["\n", "\\\n"])
def test_every_line_keeps_its_number(ending):
    lines = ["k<<", "<1,", "1>>", ">(x);", 'asm("ex2.approx.f32 %0, %1;"', ': "=f"(y) : "f"(x));']
    after = rewritten(ending.join([*lines, "x.device().is_cuda(", ");", "last"]))
    assert after.split(ending)[8:] == ["last"]
    assert "(y) = exp2f((x))" in after
    assert "emulation::is_cuda(x)" in after


@pytest.mark.parametrize(
    ("assembly", "named"),
    [
        ('"cp.async.ca.shared.global [%0], [%1], 16;" :: "r"(s), "l"(g)', "cp.async.ca.shared"),
        ('"ld.global.f32 %0, [%1+4];" : "=f"(y) : "l"(p)', "ld.global.f32"),
        ('"ex2.approx.f32 %0, %1;\\n lg2.approx.f32 %0, %0;" : "=f"(y) : "f"(x)', "ex2.approx"),
    ],
)
def test_ptx_that_has_no_exact_translation_is_named(assembly, named):
    assert rewritten(f"asm({assembly});").startswith(f'emulation::unsupported("inline PTX ({named}')


@pytest.mark.parametrize("text", ["k<<<", "asm(", ")<<<1>>>(", "extern __shared__", ".is_cuda()"])
def test_a_broken_source_is_left_for_the_compiler_to_refuse(text):
    assert rewritten(f"{text}\nlast").count("\n") == 1
