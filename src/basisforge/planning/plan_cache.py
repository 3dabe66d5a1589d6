"""Remembering the last plan, since making one imports every learner and reads every log."""

import contextlib
import json
import os
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from basisforge.foundation.files import write_text
from basisforge.planning.plan import Plan, Planned

_MEMORY = Path(".snakemake/basisforge-plan.json")
CLOCK = ".snakemake/basisforge-plan.clock"  # touched whenever a plan is made


def remembered_plan(config: Mapping[str, Any]) -> Plan:
    """Return the plan for a config, made afresh if it, a file or a library has changed."""
    key = repr(
        (json.loads(json.dumps(config, default=str)), sys.prefix, os.getenv("PYTHONPATH"), __file__)
    )
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, ImportError):
        stored = json.loads(_MEMORY.read_bytes())
        Path(CLOCK).stat()
        plan = Plan(**stored["plan"])
        same_files = stored["key"] == key and stored["stamps"] == _stamps(plan.watched)
        if same_files and all(version(name) == used for name, used in plan.versions.items()):
            for jobs in plan.jobs.values():
                jobs.update({name: Planned(*job) for name, job in jobs.items()})
            return plan
    from basisforge.planning.planner import make_plan

    sys.path.append(str(Path.cwd()))  # jobs can import a user's module from here, so the plan must
    started = _now()
    plan = make_plan(config)
    plan.watched = sorted(set(plan.watched))
    stamps = _stamps(plan.watched)
    # A file that changed while it was being read may not be what the plan holds.
    if all(changed < started for _, _, changed in stamps):
        write_text(_MEMORY, json.dumps({"key": key, "stamps": stamps, "plan": vars(plan)}))
    return plan


def _now() -> int:
    """Return the time by the file system's clock."""
    _MEMORY.parent.mkdir(exist_ok=True)
    (mark := Path(CLOCK)).touch()
    return mark.stat().st_ctime_ns


def _stamps(files: Iterable[str]) -> list[list[int]]:
    """No edit can keep a file's change time, as it can the time of modification."""
    return [[found.st_ino, found.st_size, found.st_ctime_ns] for found in map(os.stat, files)]
