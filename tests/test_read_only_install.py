"""Kernels compile also where Numba can keep no cache."""

import os
import subprocess
import sys

KERNEL = """
from gxbench.support.jit import kernel

@kernel
def twice(value):
    return 2 * value

print(twice(21), twice.stats.cache_path is not None)
"""


def test_kernels_are_cached_where_they_can_be_and_work_where_they_cannot(tmp_path):
    script, blocked = tmp_path / "kernels.py", tmp_path / "__pycache__"
    script.write_text(KERNEL)
    # A file in a folder's place stops even a user who may write anywhere.
    environment = os.environ | dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"), str(blocked / "home")
    )
    environment.pop("NUMBA_CACHE_DIR", None)

    def printed():
        return subprocess.run(
            [sys.executable, script], env=environment, capture_output=True, text=True, check=True
        ).stdout

    blocked.touch()
    assert printed().split() == ["42", "False"]
    blocked.unlink()
    assert printed().split() == ["42", "True"]
