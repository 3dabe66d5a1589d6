import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings

from basisforge.domains.enumeration import finite_model
from basisforge.transitions.assembly import Decisions, assemble

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """Run `basisforge` as a user would, and check its exit status."""

    def run(*arguments, cwd=None, status=0, env=None):
        done = subprocess.run(
            [Path(sys.executable).with_name("basisforge"), *map(str, arguments)],
            cwd=cwd,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def workflow(command):
    """Write a config into a folder and run it there."""

    def run(folder, config, *options, **checks):
        folder.mkdir(exist_ok=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return command("run", "config.yaml", "--cores", "2", *options, cwd=folder, **checks)

    return run


@pytest.fixture(scope="session")
def exhaustive():
    """Return a finite domain's model, and a sample that has its exact frequencies."""

    def sample(simulator, chances):
        model = finite_model(simulator)
        dynamics = simulator.dynamics()
        rows = []
        for place, action in np.argwhere(model.legal):
            for chance in (np.arange(chances) + 0.5) / chances:
                after = model.states[place].copy()
                reward, ending = dynamics.step(after, action, chance)
                rows.append((model.states[place], action, reward, ending == 1, True, True, True))
                rows.append((after, 0, 0.0, False, False, False, False))
        decisions = Decisions(*map(np.array, zip(*rows, strict=True)))
        legal = np.empty((len(rows), model.legal.shape[1]), bool)
        for state, mask in zip(decisions.observations, legal, strict=True):
            dynamics.legal(state, mask)
        every = assemble(simulator.state_schema(), decisions._replace(legal=legal))
        return model, every.with_min_episodes(1)

    return sample
