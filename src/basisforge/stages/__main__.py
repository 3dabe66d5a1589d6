"""Run one job: `python -m basisforge.stages JOB.json THREADS`."""

import importlib
import json
import sys
from pathlib import Path
from typing import get_type_hints

from pydantic import TypeAdapter

from basisforge.foundation.errors import exit_on_mistake
from basisforge.foundation.progress import doing
from basisforge.foundation.startup import own_the_process
from basisforge.planning.jobs import Resources

if __name__ == "__main__":
    own_the_process()
    path, threads = Path(sys.argv[1]), int(sys.argv[2])
    stored = json.loads(path.read_bytes())
    run = importlib.import_module(f"basisforge.stages.{stored['stage']}").run
    job = TypeAdapter(get_type_hints(run)["job"]).validate_python(stored)
    with exit_on_mistake(), doing(job.result):
        run(job, Resources(path.with_suffix(".work"), threads))
