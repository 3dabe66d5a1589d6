"""From a config to its jobs. Everything is validated here, before any job starts.

A job's settings name all that its result depends on: its options, the digest of its code, and the
digests of the jobs before it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from basisforge.collection.settings import Samples
from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.files import content_digest
from basisforge.foundation.settings import located
from basisforge.foundation.source_code import code_digest, source_files
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.config import Config, Experiment
from basisforge.planning.layout import batches, folder_name, method_key, run_file
from basisforge.planning.plan import Plan
from basisforge.planning.sources import (
    LogSource,
    simulator_from,
    simulator_modules,
    simulator_options,
)
from basisforge.transitions.reading import reader_address

_PAGE_FILES = sorted((Path(__file__).parents[1] / "report" / "templates").glob("*"))


class _Sample(NamedTuple):
    """The job that gives one batch of runs their transitions."""

    key: str
    drawn_as: dict[str, Any] | None  # None for a log


def make_plan(given: Mapping[str, Any]) -> Plan:
    with located():
        config = Config(**{str(key): value for key, value in given.items()})
    plan, outlines = Plan(str(config.output)), {}
    for name, experiment in sorted(config.experiments.items()):
        outlines[name] = _ExperimentJobs(plan, config.seed, name, experiment).add()
    plan.watched += map(str, source_files([__name__]).values())
    summary = {"experiments": outlines, "code": _code(plan, "metrics")}
    plan.add(
        "metrics", "all", summary, [("evaluate", key) for key in sorted(plan.jobs["evaluate"])]
    )
    colours = _colours([outline["methods"] for outline in outlines.values()])
    for name, outline in outlines.items():
        looks = config.figures.model_dump() | {"colours": [colours[m] for m in outline["methods"]]}
        _add_figures(plan, name, outline | looks)
    page = {"experiments": list(outlines), "seed": config.seed, "code": _code(plan, "report")}
    page["templates"] = _content(plan, _PAGE_FILES)
    plan.add("report", "all", page, [("figures", key) for key in plan.jobs["figures"]])
    return plan


class _ExperimentJobs:
    """One experiment's collection, learning and evaluation."""

    def __init__(self, plan: Plan, seed: int, name: str, experiment: Experiment) -> None:
        self._plan, self._name, self._experiment = plan, name, experiment
        with located("experiments", name, "source"):
            options = simulator_options(experiment.source)
            log = LogSource(**experiment.source) if "log" in experiment.source else None
            self._simulator: Any = simulator_from(options)
            modules = simulator_modules(options, self._simulator)
            files = _content(plan, self._simulator.files()) if self._simulator else None
            self._log = _log_settings(plan, log, modules) if log else {}
        self._common = {"experiment": name, "seed": seed, "simulator": options, "files": files}
        self._methods = {
            label: _method(plan, settings, ("experiments", name, "methods", label), modules)
            for label, settings in sorted(experiment.methods.items())
        }
        self._collecting = _code(plan, "collect", "basisforge.collection.collectors", *modules)
        self._evaluating = _code(plan, "evaluate", *modules)

    def add(self) -> dict[str, Any]:
        """Add the jobs to the plan, and return the outline that the summaries work from."""
        experiment, samples = self._experiment, self._samples()
        sizes: list[Any] = samples.sizes if samples else ["log"]
        for size in sizes:
            for batch, runs in batches(experiment.runs, experiment.batch):
                job = self._common | {"size": size, "runs": runs}
                sample = self._add_draws(job, batch, samples) if samples else self._add_log()
                self._add_methods(job, batch, sample)
        return {
            "source": experiment.source,
            "unit": samples.unit if samples else "steps",
            "sizes": sizes,
            "methods": list(self._methods),
            "runs": experiment.runs,
            "batch": experiment.batch,
        }

    def _samples(self) -> Samples | None:
        with located("experiments", self._name, "samples"):
            if not self._log:
                return (self._experiment.samples or Samples()).for_source(self._simulator.samples)
            if self._experiment.samples:
                raise InputError("a log is used whole, so it takes no `samples`")
            if self._experiment.model_errors:
                raise InputError("`model_errors` needs a source that can be sampled again")
        return None

    def _add_log(self) -> _Sample:
        key, log = f"{folder_name(self._name)}/log", self._log
        settings = log | {"simulator": self._common["simulator"]}
        self._plan.add("collect", key, settings, files=[log["log"]], megabytes=log["bytes"] / 1e6)
        return _Sample(key, None)

    def _add_draws(self, job: dict[str, Any], batch: str, samples: Samples) -> _Sample:
        key = f"{folder_name(self._name)}/{job['size']}/{batch}"
        drawn_as = samples.model_dump() | {samples.unit: job["size"]}
        settings = job | {"samples": drawn_as, "code": self._collecting}
        megabytes = _megabytes(self._simulator, samples, job["size"])
        self._plan.add("collect", key, settings, megabytes=megabytes)
        return _Sample(key, drawn_as)

    def _add_methods(self, job: dict[str, Any], batch: str, sample: _Sample) -> None:
        plan, collected = self._plan, ("collect", sample.key)
        job = job | {"transitions": plan.result(*collected)}
        for label, method in self._methods.items():
            key = method_key(self._name, label, job["size"], batch)
            tests = {
                "episodes": self._experiment.test_episodes,
                "model_errors": sample.drawn_as if self._experiment.model_errors else None,
                "policies": plan.result("learn", key),
                "code": self._evaluating,
            }
            plan.add("learn", key, job | method, [collected])
            plan.add("evaluate", key, job | tests, [("learn", key), collected])


def _add_figures(plan: Plan, name: str, settings: dict[str, Any]) -> None:
    key = folder_name(name)
    own = sorted(job for job in plan.jobs["evaluate"] if job.startswith(f"{key}/"))
    sample = next(job for job in plan.jobs["collect"] if job.startswith(f"{key}/"))
    first = run_file(plan.result("collect", sample), None if "log" in settings["source"] else 0)
    after = [("collect", sample), *((stage, job) for stage in ("learn", "evaluate") for job in own)]
    more = {"experiment": name, "sample": first, "code": _code(plan, "figures")}
    plan.add("figures", key, settings | more, after)


def _megabytes(simulator: Any, samples: Samples, size: int) -> float:
    """Guess a sample's size in memory, taking an episode to last a tenth of its limit."""
    length = 1 if samples.unit == "steps" else max(1, (samples.horizon or simulator.horizon) // 10)
    frames = 1000 if simulator.observed_schema().image else 0
    return size * length * (100 + simulator.new_state().nbytes + frames) / 1e6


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
