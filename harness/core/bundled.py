"""Where the bundled files are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent

CONFIGS = _ROOT / "configs"
PROBLEMS = _ROOT / "problems"
