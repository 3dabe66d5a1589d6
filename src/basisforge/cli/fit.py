"""`basisforge fit`: the four stages on one log, in one process."""

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from basisforge.evaluation.own_log import own_log_verdict
from basisforge.foundation.errors import InputError
from basisforge.foundation.owned_folder import OwnedFolder
from basisforge.foundation.settings import located
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.sources import simulator_from
from basisforge.policy.export import export_source
from basisforge.report.log_figures import log_figures
from basisforge.report.log_summary import log_summary
from basisforge.report.page import render_page
from basisforge.report.style import save_figures
from basisforge.stages.collect import read_log
from basisforge.stages.learn import learn_from_log

_FILES = ("policy.h5", "policy.py", "summary.json", "report.html")


def parse_settings(given: Mapping[str, str]) -> dict[str, Any]:
    """Read each value as a config would have it."""
    try:
        return {name: yaml.safe_load(text) for name, text in given.items()}
    except yaml.YAMLError as error:
        raise InputError(f"--set: {error}") from None


def fit_log(
    path: Path,
    options: dict[str, Any],
    out: Path,
    learner: str,
    settings: Mapping[str, Any],
    env: str | None,
) -> dict[str, Any]:
    """Write the results into `out`, and return the summary."""
    folder = OwnedFolder(out)
    folder.check(_FILES)
    source = {"gymnasium": env} if env else None
    with located():
        method = LEARNERS.load(learner)(**settings)
        simulator = simulator_from(source)
    log = read_log(path, options, simulator, stream=True)
    policy = learn_from_log(method, log, simulator, method.seed)
    verdict = own_log_verdict(policy, log, source, method.seed)
    summary = log_summary(policy, log, verdict.to_json())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        policy.save(scratch / "policy.h5")
        figures = save_figures(log_figures(summary), scratch / "figures")
        texts = {
            "policy.py": export_source(policy),
            "summary.json": json.dumps(summary, indent=1),
            "report.html": render_page(
                "fit.html", log=summary, figures=figures, folder=scratch / "figures"
            ),
        }
        if policy.readable:
            policy.readable.save(scratch / "readable.h5")
            texts["readable.py"] = export_source(policy.readable)
        for file, text in texts.items():
            (scratch / file).write_text(text, encoding="utf-8")
        folder.publish(scratch)
    return summary
