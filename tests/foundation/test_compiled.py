import subprocess
import sys
from typing import NamedTuple

import numba

import basisforge.domains.maze  # noqa: F401  (defines a compiled method named `step`)

CALLEE = "from basisforge.foundation.compiled import inlined\n@inlined\ndef f(): return {}\n"
CALLER = """
from basisforge.foundation.compiled import kernel
from callee import f
@kernel
def g(): return f()
"""


def test_the_disk_cache_is_used_and_follows_an_edit_to_a_callee_in_another_file(tmp_path):
    def call(value):
        (tmp_path / "callee.py").write_text(CALLEE.format(value))
        code = "from caller import g; print(g(), len(g.stats.cache_hits))"
        return subprocess.check_output(
            [sys.executable, "-Bc", code], cwd=tmp_path, text=True
        ).split()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [call("1"), call("1  # a comment"), call("2")] == [["1", "0"], ["1", "1"], ["2", "0"]]


class Clock(NamedTuple):
    step: int


def test_compiled_methods_do_not_hide_the_fields_of_other_tuples():
    assert numba.njit(lambda clock: clock.step)(Clock(3)) == 3
