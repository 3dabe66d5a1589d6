"""Every reader, learner, estimator and kind of figure, through each interface that offers it.

Single timings on logs of 2,000 and, after the semicolon, 100,000 random pendulum steps. The unit is
starting Python and importing h5py, Numba and SciPy. For a learner the command is all of `fit`,
which learns three times for its verdict and writes the report. The workflow is one run that makes
only that job's output. The two domains' figures are of one run, on a tenth as many steps.
"""

import sys
import tempfile
import timeit
from pathlib import Path

import yaml
from interface_logs import write_logs
from timing import BIN, fastest, quietly

import basisforge
from basisforge.learners.catalogue import LEARNERS
from basisforge.planning.layout import folder_name

SIZES = (2_000, 100_000)
COLUMNS = ("Work", "Library", "Command", "Workflow")
ESTIMATORS = ("model", "fitted-q", "doubly-robust", "importance", "stitching")
METHODS = {name: {"learner": name} for name in LEARNERS.entries}
METHODS |= {f"mhpi-{name}": {"learner": "mhpi", "estimator": name} for name in ESTIMATORS}


def experiments(logs, steps):
    found = {
        folder_name(kind): {"source": {"log": str(path)}, "methods": {"auto": METHODS["auto"]}}
        for kind, path in logs.items()
    }
    found["methods"] = {"source": {"log": str(logs["CSV"])}, "methods": METHODS}
    for domain, learner in (("maze", "mhpi"), ("pendulum-pixels", "encoder")):
        found[domain] = {
            "source": {"domain": domain},
            "samples": {"steps": steps // 10},
            "methods": {learner: METHODS[learner]},
        }
    return found


def timings(folder, steps):
    """Yield each piece of work, with its seconds in the library, the command and the workflow."""
    logs = write_logs(folder, steps)
    (folder / "all.yaml").write_text(yaml.safe_dump({"experiments": experiments(logs, steps)}))

    def once(work):
        return timeit.timeit(work, number=1)

    def command(*arguments):
        return once(quietly(BIN / "basisforge", *arguments, cwd=folder))

    def workflow(*targets):
        """Make the targets in turn, and return the time of the last."""
        return [command("run", "all.yaml", "--cores=1", f"results/{path}") for path in targets][-1]

    workflow("transitions/methods/log")
    for kind, path in logs.items():
        reading = once(lambda path=path: basisforge.read_transitions(path))
        job = workflow(f"transitions/{folder_name(kind)}/log")
        yield f"Reading {kind}", reading, command("inspect", path), job

    log, csv = basisforge.read_transitions(logs["CSV"]), folder_name("CSV")
    learn_on, held_out = basisforge.split(log, seed=0)
    for label, method in METHODS.items():
        options = {name: value for name, value in method.items() if name != "learner"}
        learner = LEARNERS.load(method["learner"])(**options)
        flags = [f"--set={name}={value}" for name, value in options.items()]
        yield (
            f"`{label.replace('mhpi-', 'mhpi` scored by `')}`",
            once(lambda learner=learner: learner.fit(learn_on)),
            command("fit", logs["CSV"], "--out", label, "--learner", method["learner"], *flags),
            workflow(f"policies/methods/{label}/log/runs-0-9"),
        )

    policy = basisforge.load_policy(folder / "auto/policy.h5")
    yield (
        "The verdict",
        once(lambda: basisforge.judge(policy, held_out, log)),
        command("evaluate", "auto/policy.h5", "--log", logs["CSV"]),
        workflow(f"policies/{csv}/auto/log/runs-0-9", f"scores/{csv}/auto/log/runs-0-9.json"),
    )
    advising = once(lambda: policy.choose(log.observations))
    yield "Advice for every row", advising, command("predict", "auto/policy.h5", logs["CSV"]), None
    yield "A log's figures", None, None, workflow(f"figures/{csv}")
    for domain, learner in (("maze", "mhpi"), ("pendulum-pixels", "encoder")):
        scores = f"scores/{domain}/{learner}/{steps // 10}/runs-0-9.json"
        yield f"Figures of `{domain}`", None, None, workflow(scores, f"figures/{domain}")


def warm_up(folder):
    """Compile, and load the compiled code into this process."""
    log = basisforge.read_transitions(write_logs(folder, SIZES[0])["CSV"])
    for method in METHODS.values():
        options = dict(method)
        policy = LEARNERS.load(options.pop("learner"))(**options).fit(log)
        basisforge.judge(policy, log)


def measure():
    unit = fastest(quietly(sys.executable, "-c", "import h5py, numba, scipy.linalg"))
    with tempfile.TemporaryDirectory() as name:
        warm_up(Path(tempfile.mkdtemp(dir=name)))
        small, large = ([*timings(Path(tempfile.mkdtemp(dir=name)), steps)] for steps in SIZES)
    for (work, *few), (_, *many) in zip(small, large, strict=True):
        pairs = zip(few, many, strict=True)
        yield work, *("" if a is None else (a / unit, b / unit) for a, b in pairs)
