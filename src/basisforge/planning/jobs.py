"""What each kind of job is told. These fields name all that its result depends on."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from basisforge.planning.layout import batches, method_key, run_file

Options = dict[str, Any]  # a constructor's, checked when the plan was made


class Resources(NamedTuple):
    """What a running job has, which changes no result."""

    work: Path  # a folder of its own, which a rerun after a crash finds again
    threads: int


@dataclass(frozen=True, kw_only=True)
class Job:
    code: str  # a digest of the code, the libraries' versions and the user's files that it uses
    # The plan fills these in.
    stage: str = ""
    output: str = ""
    result: str = ""
    upstream: str = ""  # a digest of the jobs before it

    @property
    def run_count(self) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class ReadJob(Job):
    log: str
    options: Options
    simulator: Options | None


@dataclass(frozen=True)
class Batch:
    """Some runs of one experiment, at one sample size."""

    experiment: str
    seed: int
    simulator: Options | None
    size: int | None  # None for a log
    runs: list[int]

    @property
    def size_name(self) -> int | str:
        return self.size or "log"

    def sample_file(self, transitions: str, run: int) -> Path:
        """Return the transitions that a run learns from. All runs on a log share one file."""
        return run_file(transitions, None if self.size is None else run)


@dataclass(frozen=True, kw_only=True)
class BatchJob(Job):
    batch: Batch

    @property
    def run_count(self) -> int:
        return len(self.batch.runs)


@dataclass(frozen=True, kw_only=True)
class DrawJob(BatchJob):
    samples: Options


@dataclass(frozen=True, kw_only=True)
class LearnJob(BatchJob):
    transitions: str
    learner: str
    options: Options


@dataclass(frozen=True)
class GivenPolicy:
    """A method that is not learned."""

    policy: str  # a file, or `module:function`
    gamma: float | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluateJob(BatchJob):
    transitions: str
    policies: str | GivenPolicy  # the folder of those learned, or the one given
    against: str | GivenPolicy | None  # likewise, for the method that it is compared with
    episodes: int
    model_errors: Options | None  # how to draw a second sample for them


@dataclass(frozen=True)
class Outline:
    """An experiment, as its summaries see it."""

    name: str
    source: Options
    unit: str
    sizes: list[int | None]
    methods: dict[str, GivenPolicy | None]  # None where it is learned
    against: str | None
    runs: int
    batch: int
    sweeps: dict[str, tuple[str, Options]]  # a method's label in the config, and its own values

    def batches(self) -> Iterator[tuple[str, int | None, str, list[int]]]:
        """Yield the method, sample size, key and runs of each batch that is evaluated."""
        for method in self.methods:
            for size in self.sizes:
                for batch, runs in batches(self.runs, self.batch):
                    yield method, size, method_key(self.name, method, size or "log", batch), runs


@dataclass(frozen=True, kw_only=True)
class MetricsJob(Job):
    experiments: list[Outline]


@dataclass(frozen=True, kw_only=True)
class FiguresJob(Job):
    experiment: Outline
    sample: str  # the first run's transitions
    colours: dict[str, int]
    formats: list[str]
    dpi: int


@dataclass(frozen=True, kw_only=True)
class ReportJob(Job):
    experiments: list[str]
    seed: int
