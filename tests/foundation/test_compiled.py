import os
import subprocess
import sys
from typing import NamedTuple

import numba

import basisforge.domains.maze  # noqa: F401  (defines a compiled method named `step`)

CALLEE = "from basisforge.foundation.compiled import inlined\n@inlined\ndef f(): return {}\n"
DOUBLING = "from basisforge.foundation.compiled import kernel\n@kernel\ndef double(x): return 2 * x"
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


def test_jobs_that_compile_at_once_each_get_their_own_signature(tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    code = "from doubling import double; print(double({}), len(double.stats.cache_hits))".format
    for hits in "01":
        jobs = [
            subprocess.Popen(
                [sys.executable, "-Bc", code(x)], cwd=tmp_path, stdout=subprocess.PIPE, text=True
            )
            for x in (7, 7.0, 7j)
        ]
        assert [job.communicate()[0].split() for job in jobs] == [
            [x, hits] for x in ("14", "14.0", "14j")
        ]


def test_a_kernel_is_cached_elsewhere_if_its_folder_cannot_be_written(tmp_path):
    (tmp_path / "doubling.py").write_text(DOUBLING)
    (blocked := tmp_path / "__pycache__").write_text("a file in the way, which stops root too")
    env = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    code = "from doubling import double; print(double(4))"
    assert subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=env) == b"8\n"


DOMAIN = """
from typing import NamedTuple
import basisforge
from basisforge.foundation.compiled import compiled_methods, kernel
from basisforge.transitions.schema import Column, Schema
@compiled_methods
class Pay(NamedTuple):
    scale: float
    @kernel
    def reset(self, state, seed): state[0] = 0
    @kernel
    def legal(self, state, mask): mask[0] = True
    @kernel
    def step(self, state, action, chance): return {} * self.scale, 1
class Paying(basisforge.Simulator):
    def state_schema(self): return Schema((Column("x"),), ("go",))
    def dynamics(self): return Pay(1.0)
"""


def test_an_edit_to_a_users_compiled_domain_reaches_our_loops(tmp_path):
    code = "import basisforge as b; print(b.collect(b.make_simulator('m:Paying'), steps=1).rewards)"
    for reward in (3, 4):
        (tmp_path / "m.py").write_text(DOMAIN.format(reward))
        printed = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)
        assert printed == f"[{reward}.]\n"


def test_our_kernels_leave_no_listener_or_setting_in_the_hosts_numba():
    code = (
        "import numba; from numba.core.event import _registered as r\n"
        "before = vars(numba.config).copy()\n"
        "import basisforge as b; b.Auto; b.collect(b.make_simulator('maze'), steps=50)\n"
        "print(sum(map(len, r.values())), numba.config.CACHE_DIR == before['CACHE_DIR'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0 True\n"
