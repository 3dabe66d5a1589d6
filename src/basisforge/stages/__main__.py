"""Run the job that a settings file describes: `python -m basisforge.stages SETTINGS.json`."""

import importlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

from basisforge.foundation.errors import exit_on_mistake

settings = Path(sys.argv[1])
job = SimpleNamespace(**json.loads(settings.read_bytes()), work=settings.with_suffix(".work"))
with exit_on_mistake():
    importlib.import_module(f"basisforge.stages.{job.stage}").run(job)
