"""Measuring time and memory."""

import subprocess
import sys
import timeit
from pathlib import Path

BIN = Path(sys.executable).parent


def fastest(work, repeats=5):
    """Return the least of several timings, after a run that compiles and warms the caches."""
    work()
    return min(timeit.repeat(work, number=1, repeat=repeats))


def quietly(*command, cwd=None, env=None):
    return lambda: subprocess.run(command, cwd=cwd, env=env, check=True, capture_output=True)


def in_fresh_process(setup, work, cap=0):
    """Return the seconds that `work` takes, its process's peak megabytes, and those before it."""
    code = f"""
import resource, time, basisforge
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) / 1024
if {cap}:
    resource.setrlimit(resource.RLIMIT_DATA, ({cap} << 20, {cap} << 20))
{setup}
before, start = peak(), time.perf_counter()
{work}
print(time.perf_counter() - start, peak(), before)
"""
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", code]).split()))
