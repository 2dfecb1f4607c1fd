"""What is to be built, and what came of it."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from harness.core.records import Excerpt, Failure, Line, Record, Status

BuildKind = Literal["light", "stock"]


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not path or "\0" in path or path.startswith("/") or ".." in parts:
        raise ValueError("must be a path below the build's folder")
    return path


RelativePath = Annotated[str, AfterValidator(_inside)]


class BuildSpec(Record):
    """One call of `load_inline` or `load`, with no path in it that belongs to one process."""

    name: Annotated[str, Field(pattern=r"^[^/\x00]{1,200}$")]
    files: dict[RelativePath, str]
    """The sources, and the headers of the solution's own that they include."""
    sources: list[RelativePath]
    own_include_paths: list[RelativePath] = []
    other_include_paths: list[str] = []
    other_headers_digest: str = ""
    """Of what the sources include from `other_include_paths`."""
    cflags: list[str] = []
    cuda_cflags: list[str] = []
    ldflags: list[str] = []
    with_cuda: bool = False
    python_module: bool = True


class Build(Record):
    key: str
    name: str
    with_cuda: bool
    way: BuildKind = "stock"
    status: Status | None = None
    """None if it was built."""
    reason: Line = ""
    detail: Excerpt = ""
    log: str = ""
    why_stock: Line = ""
    seconds: float = 0
    """Zero when it came from the cache."""
    cpu_seconds: float = 0

    def failure(self) -> Failure:
        return Failure(self.status or Status.BUILD_ERROR, self.reason, self.detail)
