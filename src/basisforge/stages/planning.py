"""From a config to its jobs. Everything is validated here, before any job starts.

A job's settings name all that its result depends on: its options, the digest of its code, and the
digests of the jobs before it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from basisforge.collection.settings import Samples
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.files import content_digest
from basisforge.foundation.settings import located
from basisforge.foundation.source_code import code_digest, source_files
from basisforge.learners.catalogue import LEARNERS
from basisforge.stages.config import Config, Experiment
from basisforge.stages.jobs import Plan
from basisforge.stages.layout import batches, folder_name, method_key, run_file
from basisforge.stages.sources import (
    LogSource,
    simulator_from,
    simulator_modules,
    simulator_options,
)
from basisforge.transitions.reading import reader_address

_PAGE_FILES = sorted((Path(__file__).parents[1] / "report" / "templates").glob("*"))


def make_plan(given: Mapping[str, Any]) -> Plan:
    with located():
        config = Config(**{str(key): value for key, value in given.items()})
    plan, outlines = Plan(str(config.output)), {}
    for name, experiment in sorted(config.experiments.items()):
        outlines[name] = _add_experiment(plan, config.seed, name, experiment)
    _code(plan, "planning")
    scored = sorted(plan.jobs["evaluate"])
    summary = {"experiments": outlines, "code": _code(plan, "metrics")}
    plan.add("metrics", "all", summary, after=[("evaluate", key) for key in scored])
    colours = _colours([outline["methods"] for outline in outlines.values()])
    for name, outline in outlines.items():
        key = folder_name(name)
        settings = {"experiment": name, **outline, **config.figures.model_dump()}
        settings |= {
            "colours": [colours[m] for m in outline["methods"]],
            "code": _code(plan, "figures"),
        }
        own = [job for job in scored if job.startswith(f"{key}/")]
        sample = next(job for job in plan.jobs["collect"] if job.startswith(f"{key}/"))
        first = run_file(plan.result("collect", sample), None if "log" in outline["source"] else 0)
        after = [("collect", sample), *((s, job) for s in ("learn", "evaluate") for job in own)]
        plan.add("figures", key, settings | {"sample": first}, after=after)
    page = {"experiments": list(outlines), "seed": config.seed, "code": _code(plan, "report")}
    page["templates"] = _content(plan, _PAGE_FILES)
    plan.add("report", "all", page, after=[("figures", key) for key in plan.jobs["figures"]])
    return plan


def _add_experiment(plan: Plan, seed: int, name: str, experiment: Experiment) -> dict[str, Any]:
    """Add an experiment's collection, learning and evaluation, and return its outline."""
    with located("experiments", name, "source"):
        options = simulator_options(experiment.source)
        log = LogSource(**experiment.source) if "log" in experiment.source else None
        simulator = simulator_from(options)
        modules = simulator_modules(options, simulator)
        own_files = _content(plan, simulator.files()) if simulator else None
        origin = log and _log_settings(plan, log, modules)
    methods = {
        label: _method(plan, settings, ("experiments", name, "methods", label), modules)
        for label, settings in sorted(experiment.methods.items())
    }
    common = {"experiment": name, "seed": seed, "simulator": options, "files": own_files}
    sizes: list[Any] = ["log"]
    collecting = _code(plan, "collect", "basisforge.collection.collectors", *modules)
    evaluating = _code(plan, "evaluate", *modules)
    with located("experiments", name, "samples"):
        if log and experiment.samples:
            raise InputError("a log is used whole, so it takes no `samples`")
        if log and experiment.model_errors:
            raise InputError("`model_errors` needs a source that can be sampled again")
        if simulator and not log:
            samples = (experiment.samples or Samples()).for_source(simulator.samples)
            sizes = samples.sizes
    for size in sizes:
        for batch, runs in batches(experiment.runs, experiment.batch):
            job = common | {"size": size, "runs": runs}
            if log and origin:
                sample = f"{folder_name(name)}/log"
                plan.add(
                    "collect",
                    sample,
                    {"simulator": options, **origin},
                    files=[str(log.log)],
                    megabytes=origin["bytes"] / 1e6,
                )
            else:
                sample = f"{folder_name(name)}/{size}/{batch}"
                drawing = samples.model_dump() | {samples.unit: size}
                plan.add(
                    "collect",
                    sample,
                    job | {"samples": drawing, "code": collecting},
                    megabytes=_megabytes(simulator, samples, size),
                )
            for label, method in methods.items():
                key = method_key(name, label, size, batch)
                job["transitions"] = plan.result("collect", sample)
                plan.add("learn", key, job | method, after=[("collect", sample)])
                tests: dict[str, Any] = {
                    "episodes": experiment.test_episodes,
                    "code": evaluating,
                }
                tests["model_errors"] = drawing if experiment.model_errors else None
                tests["policies"] = plan.result("learn", key)
                plan.add("evaluate", key, job | tests, after=[("learn", key), ("collect", sample)])
    return {
        "source": experiment.source,
        "unit": "steps" if log else samples.unit,
        "sizes": sizes,
        "methods": list(methods),
        "runs": experiment.runs,
        "batch": experiment.batch,
    }


def _megabytes(simulator: Any, samples: Samples, size: int) -> float:
    """Guess a sample's size in memory, taking an episode to last a tenth of its limit."""
    steps = size * (
        1 if samples.unit == "steps" else max(1, (samples.horizon or simulator.horizon) // 10)
    )
    return (
        steps
        * (100 + simulator.new_state().nbytes + bool(simulator.observed_schema().image) * 1000)
        / 1e6
    )


def _log_settings(plan: Plan, log: LogSource, modules: list[str]) -> dict[str, Any]:
    with located(str(log.log)):
        reader = reader_address(log.log).partition(":")[0]
    files = sorted(filter(Path.is_file, log.log.rglob("*"))) if log.log.is_dir() else [log.log]
    return {
        "log": str(log.log),
        "options": log.reader_options(),
        "bytes": sum(path.stat().st_size for path in files),
        "content": _content(plan, files),
        "code": _code(plan, "collect", reader, *modules),
    }


def _method(
    plan: Plan, settings: Mapping[str, Any], place: tuple[str, ...], modules: list[str]
) -> dict[str, Any]:
    with located(*place):
        options = dict(settings)
        if not isinstance(name := options.pop("learner", None), str):
            raise InputError(f"a method needs a `learner`. {choices('', LEARNERS.entries)}")
        learner = LEARNERS.load(name)(**options)
    code = _code(plan, "learn", type(learner).__module__, *modules)
    return {"learner": name, "options": learner.given(), "code": code}


def _code(plan: Plan, stage: str, *modules: str) -> str:
    roots = [f"basisforge.stages.{stage}", *filter(None, modules)]
    plan.watched += map(str, source_files(roots).values())
    return code_digest(roots)


def _content(plan: Plan, files: list[Path]) -> str:
    plan.watched += (
        str(place) for path in files for place in (path, *([path.parent] if len(files) > 1 else []))
    )
    return content_digest(files)


def _colours(groups: list[list[str]]) -> dict[str, int]:
    """Number the labels, so that each keeps its number and no two in one group share it."""
    numbers: dict[str, int] = {}
    for label in sorted({label for group in groups for label in group}):
        taken = {numbers.get(other) for group in groups if label in group for other in group}
        numbers[label] = min(set(range(len(taken) + 1)) - taken)
    return numbers
