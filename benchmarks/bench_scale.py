"""Learning from ten million transitions, with the process's data capped at 1 GB."""

import tempfile
from pathlib import Path

from timing import in_fresh_process

import basisforge

SMALL = "basisforge.collect(basisforge.make_simulator('pendulum'))"
LEARNERS = {
    "LSPI on RBFs": "FixedBasis(basis='rbf', bumps=10, iterations=5)",
    "Fitted Q on buckets": "FixedBasis(solver='fitted-q')",
    "The encoder": "LinearEncoder(iterations=10)",
}


def measure():
    part = basisforge.collect(
        basisforge.make_simulator("pendulum"), steps=250_000, collector="random"
    )
    with tempfile.TemporaryDirectory() as folder:
        whole = part
        for copies in range(2, 41):
            whole = whole.joined(part)
            if copies in (10, 40):
                whole.save(Path(folder, f"{copies}.h5"))
        for name, learner in LEARNERS.items():
            setup = f"learner = basisforge.{learner}; learner.fit({SMALL})"
            work = "learner.fit(basisforge.open_transitions({!r}))".format
            few, many = (
                in_fresh_process(setup, work(f"{folder}/{n}.h5"), cap=1000) for n in (10, 40)
            )
            yield f"{name}, 10 million steps", "as a multiple of a quarter's time", many[0] / few[0]
            yield "Its peak memory", "as a share of 1 GB", many[1] / 1000
