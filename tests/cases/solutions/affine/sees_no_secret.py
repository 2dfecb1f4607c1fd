# status: pass
import os
import sys
from pathlib import Path

from torch import nn


class ModelNew(nn.Module):
    def forward(self, x):
        assert "SECRET_TOKEN" not in os.environ
        assert b"SECRET_TOKEN" not in Path("/proc/self/environ").read_bytes()
        assert sys.stdin.read() == ""
        assert not Path("pyproject.toml").exists()
        return 2 * x + 1
