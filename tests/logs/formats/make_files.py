"""Write the files in this folder with the tools whose formats they are.

In an environment with `minari[hdf5,arrow,create]`:  python make_files.py minari
In one with `d3rlpy`:                                python make_files.py d3rlpy
"""

import os
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def episodes():
    """Yield episodes: T + 1 observations, T actions and rewards, and whether it terminated."""
    for number in range(12):
        steps = np.arange(2 + (number + 1) % 4)
        seen = np.column_stack([number + steps / 4, steps**2]).astype(np.float32)
        yield seen, (number + steps[1:]) % 3 + 5, steps[1:] / 2, number % 3 != 1


def masks(actions):
    """Return a mask for each observation, which forbids the action after the one taken."""
    return (np.arange(3) != (np.append(actions, 5)[:, None] - 4) % 3).astype(np.int8)


def write_minari():
    os.environ["MINARI_DATASETS_PATH"] = str(FOLDER)
    import minari
    from gymnasium import spaces
    from minari.data_collector import EpisodeBuffer

    box = spaces.Box(-99, 99, (2,))
    grey = spaces.Box(0, 255, (32, 32), np.uint8)
    nested = spaces.Dict(
        [("zone", spaces.Discrete(20, start=3)), ("pair", spaces.Tuple([box, box]))]
    )
    views = {
        "box": (box, lambda seen: seen),
        "masked": (box, lambda seen: seen),
        "nested": (
            nested,
            lambda seen: {"zone": seen[:, 1].astype(int) + 3, "pair": (seen, -seen)},
        ),
        "image": (
            grey,
            lambda seen: np.tile(seen[:, 1, None, None] * 15, (1, 32, 32)).astype("u1"),
        ),
    }
    for name, (space, view) in views.items():
        buffers = []
        for number, (seen, actions, rewards, ended) in enumerate(episodes()):
            last = np.arange(len(actions)) == len(actions) - 1
            flags = {"terminations": last & ended, "truncations": last & (not ended or number == 0)}
            if name == "masked":
                flags["infos"] = {"action_mask": masks(actions)}
            buffers.append(
                EpisodeBuffer(
                    number, observations=view(seen), actions=actions, rewards=rewards, **flags
                )
            )
        for form in ("hdf5", "arrow", "parquet") if name == "box" else ("hdf5", "arrow"):
            minari.create_dataset_from_buffers(
                f"minari-{name}-{form}-v0",
                buffers if name == "box" else buffers[:2],
                observation_space=space,
                action_space=spaces.Discrete(3, start=5),
                data_format=form,
            )


def write_d3rlpy():
    from d3rlpy.dataset import Episode, dump

    stored = [Episode(seen[:-1], a[:, None], r[:, None], ended) for seen, a, r, ended in episodes()]
    with (FOLDER / "d3rlpy.h5").open("w+b") as file:
        dump(stored, file)


if __name__ == "__main__":
    {"minari": write_minari, "d3rlpy": write_d3rlpy}[sys.argv[1]]()
