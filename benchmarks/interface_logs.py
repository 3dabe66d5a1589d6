"""A log of random pendulum steps, written in each format that can be read."""

import json

import h5py
import numpy as np
import polars as pl

import basisforge


def write_logs(folder, steps):
    """Return a path for each format's name."""
    pendulum = basisforge.make_simulator("pendulum")
    sample = basisforge.collect(pendulum, steps=steps, collector="random", seed=41)
    before, after = (sample.observations[rows] for rows in (sample.state, sample.next_state))
    table = pl.DataFrame(np.hstack([before, after]), ["angle", "spin", "next_angle", "next_spin"])
    table = table.with_columns(
        episode=sample.episode,
        action=sample.actions,
        reward=sample.rewards,
        terminated=sample.terminated,
    )
    arrays = {
        "observations": before,
        "next_observations": after,
        "actions": sample.actions,
        "rewards": sample.rewards,
        "terminals": sample.terminated,
    }
    writers = {
        "CSV": ("log.csv", table.write_csv),
        "Parquet": ("log.parquet", table.write_parquet),
        "JSON Lines": ("log.jsonl", table.write_ndjson),
        "xlsx": ("log.xlsx", table.write_excel),
        "npz": ("log.npz", lambda path: np.savez(path, **arrays)),
        "D4RL": ("d4rl.h5", lambda path: write_hdf5(path, arrays)),
        "d3rlpy": ("d3rlpy.h5", lambda path: write_d3rlpy(path, sample)),
        "Minari": ("minari", lambda path: write_minari(path, sample)),
        "our own HDF5": ("own.h5", sample.save),
    }
    for name, write in writers.values():
        write(folder / name)
    return {kind: folder / name for kind, (name, _) in writers.items()}


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def episodes(sample):
    ends = np.append(sample.first_steps, len(sample))
    return enumerate(sample.select(slice(*ends[i : i + 2])) for i in range(sample.episodes))


def write_d3rlpy(path, sample):
    arrays = {"num_episodes": sample.episodes}
    for number, episode in episodes(sample):
        arrays[f"observations_{number}"] = episode.observations[:-1]
        arrays[f"actions_{number}"] = episode.actions[:, None]
        arrays[f"rewards_{number}"] = episode.rewards[:, None]
        arrays[f"terminated_{number}"] = episode.terminated[-1]
    write_hdf5(path, arrays)


def write_minari(folder, sample):
    fields = {"terminations": "terminated", "truncations": "truncated"}
    fields |= {name: name for name in ("observations", "actions", "rewards")}
    spaces = {
        "observation_space": json.dumps({"type": "Box", "shape": [2]}),
        "action_space": json.dumps({"type": "Discrete"}),
    }
    folder.mkdir()
    (folder / "metadata.json").write_text(json.dumps(spaces))
    arrays = {
        f"episode_{number}/{key}": getattr(episode, field)
        for number, episode in episodes(sample)
        for key, field in fields.items()
    }
    write_hdf5(folder / "main_data.hdf5", arrays)
