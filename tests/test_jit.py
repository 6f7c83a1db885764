import subprocess
import sys

KERNELS = """
import tables
from helpers import GAIN, shifted
from morphotex.jit import kernel

@kernel
def total(x):
    return shifted(x) * GAIN + tables.LOOKUP[0]
"""
HELPERS = """
from morphotex.jit import kernel
GAIN = {gain}

@kernel
def step():
    return {step}

@kernel
def shifted(x):
    return x + step()
"""


def test_a_kernel_is_compiled_again_only_when_what_it_takes_from_other_files_changes(tmp_path):
    def run(gain=1, step=1, entry=0, remark=""):
        (tmp_path / "helpers.py").write_text(HELPERS.format(gain=gain, step=step) + remark)
        (tmp_path / "tables.py").write_text(f"import numpy\nLOOKUP = numpy.array([{entry}])")
        script = "from kernels import total; print(total(1), len(total.stats.cache_hits))"
        done = subprocess.run(
            [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, check=True
        )
        return tuple(map(int, done.stdout.split()))

    (tmp_path / "kernels.py").write_text(KERNELS)
    assert run() == (2, 0)
    assert run(remark="# A comment.") == (2, 1)
    assert run(step=2) == (3, 0)
    assert run(gain=5) == (10, 0)
    assert run(entry=7) == (9, 0)
