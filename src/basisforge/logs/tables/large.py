"""A table of too many rows to hold: a sample of its episodes, with the others waiting on disk."""

import itertools
import math
import pickle
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from basisforge.foundation.arrays import Array
from basisforge.foundation.progress import progress
from basisforge.foundation.spool import Spool
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.actions import read_costs
from basisforge.logs.tables.clusters import with_clusters
from basisforge.logs.tables.files import open_blocks, streamable_rows
from basisforge.logs.tables.log import table_log, wanted_names
from basisforge.logs.tables.pieces import Pieces, unit_keys
from basisforge.logs.tables.roles import assign_roles
from basisforge.transitions.data import Transitions
from basisforge.transitions.recoding import (
    further_labels,
    in_label_order,
    label_places,
    with_columns,
    with_context_columns,
)
from basisforge.transitions.schema import Label
from basisforge.transitions.streaming import LARGE, Rest, Streamed

_PIECE = 0.375  # of the most rows that are held whole


def read_large_table(path: Path, options: LogOptions, large: int = LARGE) -> Transitions | None:
    """Return None where the table has at most `large` rows, or has to be read as a whole."""
    if options.by or options.future or (rows := streamable_rows(path)) <= large + 1:
        return None
    blocks = open_blocks(path, options, wanted_names(options))
    if (keys := unit_keys(head := next(blocks), options)) is None:
        return None
    spool, count = Spool(), math.ceil(rows / large / _PIECE)
    pieces = Pieces(itertools.chain([head], blocks), keys, count)
    parts = _read_alike(pieces, options.model_copy(update={"costs": {}}))
    first = next(parts)
    assert first.log is not None
    actions, unused, doubts = first.schema.actions, Counter(first.log.unused_rows), first.log.doubts
    steps, episodes = 0, first.episodes
    for part in parts:
        assert part.log is not None
        if further := further_labels(part.schema.actions, actions):
            actions = in_label_order([*actions, *further])
        unused, doubts = unused + Counter(part.log.unused_rows), doubts or part.log.doubts
        person = None if part.person is None else part.person + episodes
        spool.add(pickle.dumps(replace(part, person=person)))
        steps, episodes = steps + len(part), episodes + part.episodes
    pieces.spool.close()
    notes = [f"In a sample of the episodes: {note}" for note in first.log.notes]
    origin = replace(first.log, unused_rows=dict(unused), doubts=doubts, notes=notes)

    def rest() -> Iterator[Transitions]:
        """The spool lasts for as long as this function does, and only this process wrote to it."""
        for place in range(len(spool)):
            yield pickle.loads(spool.read(place))

    whole = Streamed.of(replace(first, log=origin), Rest(steps, rest))
    return whole.mapped(partial(_in_actions, actions, read_costs(actions, options)))


def _read_alike(pieces: Pieces, options: LogOptions) -> Iterator[Transitions]:
    """The first piece settles what each column is, and which of its labels are known."""
    roles = assign_roles(table := pieces.table(0, options), options)
    yield (first := table_log(table, roles, options))
    assert first.log is not None
    columns = first.schema.columns
    labelled = [c.name for c in (*columns, *first.context_columns) if c.kind == "category"]
    settled = {
        "observations": [column.name for column in columns],
        "categorical": [*options.categorical, *labelled],
        "bands": first.log.options.get("bands"),
    }
    options = options.model_copy(update=settled)
    for number in progress(range(1, len(pieces)), "reading pieces"):
        table = pieces.table(number, options)
        part = with_columns(table_log(table, roles, options, like=first.log), columns)
        yield with_clusters(with_context_columns(part, first.context_columns), first.log.cluster)


def _in_actions(actions: tuple[Label, ...], costs: Array, part: Transitions) -> Transitions:
    """Return a part with the whole table's actions, and with their costs taken off."""
    places, legal = label_places(part.schema.actions, actions), None
    if part.legal is not None:
        legal = np.zeros((len(part.legal), len(actions)), bool)
        legal[:, places] = part.legal
    taken, schema = places[part.actions], replace(part.schema, actions=actions)
    rewards = part.rewards - costs[taken]
    return replace(part, schema=schema, actions=taken, rewards=rewards, legal=legal)
