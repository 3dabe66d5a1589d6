"""Run one job: `python -m basisforge.stages SETTINGS.json THREADS`."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

from basisforge.foundation.errors import exit_on_mistake

if __name__ == "__main__":
    settings, threads = Path(sys.argv[1]), int(sys.argv[2])
    job = SimpleNamespace(**json.loads(settings.read_bytes()))
    job.work, job.threads = settings.with_suffix(".work"), threads
    with exit_on_mistake():
        importlib.import_module(f"basisforge.stages.{job.stage}").run(job)
