"""From a config to its jobs. Everything is validated here, before any job starts."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from basisforge.foundation.errors import InputError, choices
from basisforge.foundation.settings import located
from basisforge.foundation.source_code import source_files
from basisforge.learners.catalogue import LEARNERS
from basisforge.logs.reading import reader_address
from basisforge.planning.config import Config, Experiment, OwnPolicy
from basisforge.planning.dependencies import Dependencies
from basisforge.planning.jobs import (
    Batch,
    DrawJob,
    EvaluateJob,
    FiguresJob,
    GivenPolicy,
    LearnJob,
    MetricsJob,
    Options,
    Outline,
    ReadJob,
    ReportJob,
)
from basisforge.planning.layout import batches, folder_name, method_key, run_file
from basisforge.planning.plan import Plan
from basisforge.planning.sources import (
    LogSource,
    simulator_from,
    simulator_modules,
    simulator_options,
)
from basisforge.planning.sweeps import swept
from basisforge.policy.matching import files_of, opened
from basisforge.simulation.samples import Samples

_TEMPLATES = Path(__file__).parents[1] / "report" / "templates"


class _Learned(NamedTuple):
    learner: str
    options: Options
    code: str


class _Given(NamedTuple):
    policy: GivenPolicy
    code: str  # of the job that evaluates it


def make_plan(given: Mapping[str, Any]) -> Plan:
    config = Config(**{str(key): value for key, value in given.items()})
    plan = Plan(str(config.output))
    needs = Dependencies(plan)
    outlines = [
        _ExperimentJobs(plan, needs, config.seed, name, experiment).add()
        for name, experiment in sorted(config.experiments.items())
    ]
    plan.watched += map(str, source_files([__name__]).values())
    scores = [("evaluate", key) for key in sorted(plan.jobs["evaluate"])]
    plan.add(
        "metrics", "all", MetricsJob(code=needs.digest("metrics"), experiments=outlines), scores
    )
    colours = _colours([list(outline.methods) for outline in outlines])
    for outline in outlines:
        _add_figures(plan, needs.digest("figures"), outline, config, colours)
    page = ReportJob(
        code=needs.digest("report", files=[_TEMPLATES]),
        experiments=[outline.name for outline in outlines],
        seed=config.seed,
    )
    plan.add("report", "all", page, [("figures", key) for key in plan.jobs["figures"]])
    return plan


class _ExperimentJobs:
    """One experiment's collection, learning and evaluation."""

    def __init__(
        self, plan: Plan, needs: Dependencies, seed: int, name: str, experiment: Experiment
    ) -> None:
        self._plan, self._needs, self._experiment = plan, needs, experiment
        with located("experiments", name, "source"):
            options = simulator_options(experiment.source)
            self._log = LogSource(**experiment.source) if "log" in experiment.source else None
            self._simulator: Any = simulator_from(options)
            self._modules = simulator_modules(options, self._simulator)
            self._files = self._simulator_files(options)
            self._reading = self._log and self._read_job(self._log, options)
        self._batch = Batch(name, seed, options, None, [])
        self._methods: dict[str, _Learned | _Given] = {}
        self._sweeps: dict[str, tuple[str, Options]] = {}
        for label, settings in sorted(experiment.methods.items()):
            with located("experiments", name, "methods", label):
                for own, values in swept(label, settings):
                    if own in self._methods:
                        raise InputError(f"two methods would have the label {own!r}")
                    self._methods[own] = self._method(settings | values)
                    self._sweeps |= {own: (label, values)} if values else {}
        if experiment.against not in (None, *self._methods):
            valid = choices(experiment.against, self._methods)
            raise InputError(f"experiments.{name}: `against` names no method. {valid}")
        with located("experiments", name, "samples"):
            followed = experiment.samples and experiment.samples.policy
            self._drawing = self._digest(
                "collect", "basisforge.simulation.collectors", policy=followed
            )
        self._evaluating = self._digest("evaluate")

    def add(self) -> Outline:
        """Add the jobs to the plan, and return the outline that the summaries work from."""
        experiment, samples = self._experiment, self._samples()
        sizes: list[int | None] = [*samples.sizes] if samples else [None]
        for size in sizes:
            for name, runs in batches(experiment.runs, experiment.batch):
                batch = replace(self._batch, size=size, runs=runs)
                drawn_as = samples.model_dump() | {samples.unit: size} if samples else None
                key = self._add_sample(batch, name, drawn_as)
                self._add_methods(batch, name, key, drawn_as)
        given = {
            label: method.policy if isinstance(method, _Given) else None
            for label, method in self._methods.items()
        }
        unit, name = samples.unit if samples else "steps", self._batch.experiment
        return Outline(
            name,
            experiment.source,
            unit,
            sizes,
            given,
            experiment.against,
            experiment.runs,
            experiment.batch,
            self._sweeps,
        )

    def _digest(
        self, stage: str, *modules: str, files: tuple[Path, ...] = (), policy: Any = None
    ) -> str:
        """`policy` is one of the user's that the job follows. It is opened, to find any mistake."""
        if policy is not None:
            opened(policy)
        code, stored = ([], []) if policy is None else files_of(policy)
        modules = (*modules, *code, *self._modules)
        return self._needs.digest(stage, modules, [*self._files, *files, *stored])

    def _simulator_files(self, options: Options | None) -> list[Path]:
        if options is None:
            return []
        values = [value for key, value in options.items() if key not in ("domain", "gymnasium")]
        return self._simulator.files() or list(self._needs.named_in(values))

    def _read_job(self, log: LogSource, simulator: Options | None) -> ReadJob:
        with located(str(log.log)):
            reader = reader_address(log.log).partition(":")[0]
        return ReadJob(
            code=self._digest("collect", reader, files=(log.log,)),
            log=str(log.log),
            options=log.reader_options(),
            simulator=simulator,
        )

    def _method(self, settings: Mapping[str, Any]) -> _Learned | _Given:
        if "policy" in settings:
            return self._given(OwnPolicy(**settings))
        options = dict(settings)
        if not isinstance(name := options.pop("learner", None), str):
            valid = choices("", LEARNERS.entries)
            raise InputError(f"a method needs a `learner`, or your own `policy`. {valid}")
        learner = LEARNERS.load(name)(**options)
        files = tuple(self._needs.named_in(options)) if ":" in name else ()
        code = self._digest("learn", type(learner).__module__, files=files, policy=learner.expert)
        return _Learned(name, learner.given(), code)

    def _given(self, own: OwnPolicy) -> _Given:
        code = self._digest("evaluate", policy=own.policy)
        return _Given(GivenPolicy(own.policy, own.gamma), code)

    def _samples(self) -> Samples | None:
        with located("experiments", self._batch.experiment, "samples"):
            if not self._log:
                return (self._experiment.samples or Samples()).for_source(self._simulator.samples)
            if self._experiment.samples:
                raise InputError("a log is used whole, so it takes no `samples`")
            if self._experiment.model_errors:
                raise InputError("`model_errors` needs a source that can be sampled again")
        return None

    def _add_sample(self, batch: Batch, name: str, drawn_as: Options | None) -> str:
        """Add the job that gives a batch its transitions, and return its key."""
        if self._reading:
            key, log = f"{folder_name(batch.experiment)}/log", self._reading.log
            size = sum(path.stat().st_size for path in self._needs.contents([Path(log)]))
            self._plan.add("collect", key, self._reading, files=[log], megabytes=size / 1e6)
            return key
        assert drawn_as is not None
        key = f"{folder_name(batch.experiment)}/{batch.size}/{name}"
        job = DrawJob(code=self._drawing, batch=batch, samples=drawn_as)
        megabytes = _megabytes(self._simulator, Samples(**drawn_as))
        self._plan.add("collect", key, job, megabytes=megabytes)
        return key

    def _add_methods(self, batch: Batch, name: str, sample: str, drawn_as: Options | None) -> None:
        plan, collected = self._plan, ("collect", sample)
        transitions = plan.result(*collected)
        keys = {
            each: method_key(batch.experiment, each, batch.size_name, name)
            for each in self._methods
        }
        policies: dict[str | None, str | GivenPolicy] = {}
        for label, method in self._methods.items():
            if isinstance(method, _Given):
                policies[label] = method.policy
            else:
                learning = LearnJob(batch=batch, transitions=transitions, **method._asdict())
                plan.add("learn", keys[label], learning, [collected])
                policies[label] = plan.result("learn", keys[label])
        for label, key in keys.items():
            against = self._experiment.against if self._experiment.against != label else None
            needed = {each: self._methods[each] for each in (label, against) if each is not None}
            tests = EvaluateJob(
                code=self._evaluating
                + "".join(m.code for m in needed.values() if isinstance(m, _Given)),
                batch=batch,
                transitions=transitions,
                policies=policies[label],
                against=policies.get(against),
                episodes=self._experiment.test_episodes,
                model_errors=drawn_as if self._experiment.model_errors else None,
            )
            learned = [
                ("learn", keys[each]) for each, m in needed.items() if isinstance(m, _Learned)
            ]
            plan.add("evaluate", key, tests, [*learned, collected])


def _add_figures(
    plan: Plan, code: str, outline: Outline, config: Config, colours: Mapping[str, int]
) -> None:
    key = folder_name(outline.name)
    after = [
        (stage, job)
        for stage in ("collect", "learn", "evaluate")
        for job in plan.jobs[stage]
        if job.startswith(f"{key}/")
    ]
    after = [after[0], *sorted(each for each in after if each[0] != "collect")]
    job = FiguresJob(
        code=code,
        experiment=outline,
        sample=str(run_file(plan.result(*after[0]), None if outline.sizes == [None] else 0)),
        colours={label: colours[label] for label in outline.methods},
        **config.figures.model_dump(),
    )
    plan.add("figures", key, job, after)


def _megabytes(simulator: Any, samples: Samples) -> float:
    """Guess a sample's size in memory, taking an episode to last a tenth of its limit."""
    length = 1 if samples.unit == "steps" else max(1, (samples.horizon or simulator.horizon) // 10)
    frames = 1000 if simulator.observed_schema().image else 0
    return samples.sizes[0] * length * (100 + simulator.new_state().nbytes + frames) / 1e6


def _colours(groups: list[list[str]]) -> dict[str, int]:
    """Number the labels, so that each keeps its number and no two in one group share it."""
    numbers: dict[str, int] = {}
    for label in sorted({label for group in groups for label in group}):
        taken = {numbers.get(other) for group in groups if label in group for other in group}
        numbers[label] = min(set(range(len(taken) + 1)) - taken)
    return numbers
