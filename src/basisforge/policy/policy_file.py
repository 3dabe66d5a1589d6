"""Reading a policy's HDF5 file, of any format version."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from basisforge.features.lines import Line, Lines
from basisforge.features.maps import from_tree
from basisforge.foundation.hdf5 import Group, loading
from basisforge.policy.card import Card
from basisforge.policy.learned import Episodes, Format1Split, LearnedPolicy, Record
from basisforge.policy.linear import LinearPolicy
from basisforge.policy.support import Support
from basisforge.transitions.digests import EpisodeDigests, LogPlaces
from basisforge.transitions.origin import LogOrigin
from basisforge.transitions.schema import Schema
from basisforge.transitions.sketch import EpisodeSketch


def read_policy_file(path: Path) -> LearnedPolicy:
    with loading(path, "policy") as tree:
        return _policy(tree)


def _policy(tree: Group) -> LearnedPolicy:
    schema, features = Schema.from_json(tree["schema"]), from_tree(tree["features"])
    if isinstance(features, Lines):
        lines = tuple(map(Line, features.tests(), tree["weights"].argmax(axis=0).tolist()))
        own = tree.get("line_numbers"), tree.get("has_gamma", "line_numbers" not in tree)
        return Card(schema, lines, tree["gamma"], _record(tree), *own)
    support = from_tree(tree["support"], Support) if "support" in tree else None
    numbers = tree["weights"], tree["gamma"], tree["tolerance"]
    return LinearPolicy(schema, features, *numbers, support, _record(tree))


def _record(tree: Group) -> Record:
    stored = {item.name: tree[item.name] for item in fields(Record) if item.name in tree}
    if "readable" in tree:
        stored["readable"] = _policy(tree["readable"])
    stored["earlier"] = tuple(map(_policy, tree.get("earlier", {}).values()))
    if "log" in tree:
        stored["log"] = LogOrigin(**tree["log"])
    if "learned_from" in tree:
        stored["learned_from"] = _episodes(tree["learned_from"])
    return Record(**stored | ({} if "method" in tree else _from_format_1(tree)))


def _episodes(tree: Group) -> Episodes:
    if "fingerprint" in tree or "total" in tree:
        return from_tree(tree, EpisodeSketch if "total" in tree else Format1Split)
    places = from_tree(tree["places"], LogPlaces) if "places" in tree else None
    return from_tree(Group(tree, places=places), EpisodeDigests)


def _from_format_1(tree: Group) -> dict[str, Any]:
    """Return the fields that format version 1 kept among the diagnostics and the provenance."""
    diagnostics, provenance = tree.get("diagnostics", {}), tree.get("provenance", {})
    sample = provenance.get("transitions", {})
    split = Format1Split(sample.get("fingerprint", ""), sample.get("split_seed"))
    return {
        "method": diagnostics.get("method", provenance.get("learner", "mhpi")),
        "iterations": diagnostics.get("iterations"),
        "log": LogOrigin.from_format_1(sample),
        "learned_from": split if split.fingerprint else None,
    }
