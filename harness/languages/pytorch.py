"""PyTorch's own operators, eager or under `torch.compile`."""

from harness.languages.language import Language

PYTORCH = Language(
    name="PyTorch",
    compilers=("torch._dynamo.convert_frame:_compile",),
    cache_variables={"TORCHINDUCTOR_CACHE_DIR": "inductor"},
    # A pool of compile processes would take longer to start than a small model takes to compile.
    environment={"TORCHINDUCTOR_COMPILE_THREADS": "1"},
)
