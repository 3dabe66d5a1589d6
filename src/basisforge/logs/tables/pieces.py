"""Dealing a large table's rows out to pieces on disk, each a random sample of whole episodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from basisforge.foundation.errors import InputError
from basisforge.foundation.progress import progress
from basisforge.foundation.spool import Spool
from basisforge.logs.options import LogOptions
from basisforge.logs.tables.delimited import Block
from basisforge.logs.tables.episodes import end_flags
from basisforge.logs.tables.flow import CROSSING, RESET
from basisforge.logs.tables.log import kept_as_text, table_log
from basisforge.logs.tables.nested import spread_nested
from basisforge.logs.tables.roles import Roles, assign_roles
from basisforge.logs.tables.table import Table, column_names

_LEAST_KEYS = 200
_ROW, _KEY, _PLACE = "\0row", "\0key", "\0place"
# Gives each row of one block after another a key. Rows with the same key must stay together.
Keys = Callable[[Block], pl.Series]


def unit_keys(head: Block, options: LogOptions) -> Keys | None:
    """Return what keeps episodes whole, or None if a row may need any of its neighbours."""
    table = spread_nested(head.table(kept_as_text(options)), options)
    roles = assign_roles(table, options)
    try:
        sample = table_log(table, roles, options)
    except InputError:  # perhaps only because the block ends where it does
        sample = None
    if sample and sample.log and {RESET, CROSSING} & sample.log.unused_rows.keys():
        return None
    if unit := roles.special.get("person") or roles.special.get("episode"):
        if unit not in (names := column_names(head.frame.columns)):  # it is nested in another
            return None
        return lambda block: _spelled_alike(block.frame.to_series(names.index(unit)))
    if sample and sample.terminated.all():
        return lambda block: pl.Series(block.first_row + np.arange(len(block.frame)))
    flagged = {"terminated", "truncated"} & roles.special.keys()
    if sample and flagged and "step" not in roles.special:
        return _EndCounter(roles)
    return None


def _spelled_alike(cells: pl.Series) -> pl.Series:
    """`7`, `07` and `7.0` may be one episode."""
    text = cells.cast(pl.String).str.strip_chars()
    return pl.select(pl.coalesce(text.cast(pl.Float64, strict=False).cast(pl.String), text))[:, 0]


class _EndCounter:
    def __init__(self, roles: Roles) -> None:
        self._roles, self._ended = roles, 0

    def __call__(self, block: Block) -> pl.Series:
        table, ends = block.table(None), np.zeros(len(block.frame), bool)
        ends[table.rows - block.first_row] = np.any(end_flags(table, self._roles), axis=0)
        earlier = self._ended + ends.cumsum() - ends
        self._ended += int(ends.sum())
        return pl.Series(earlier)


@dataclass
class _Pile:
    files: list[int] = field(default_factory=list)
    rows: int = 0
    keys: set[int] = field(default_factory=set)  # some of them


class Pieces:
    def __init__(self, blocks: Iterator[Block], keys: Keys, count: int) -> None:
        self.spool, piles = Spool(), [_Pile() for _ in range(count)]
        for block in progress(blocks, "sorting the rows by episode"):
            self._separator, hashes = block.separator, keys(block).hash()
            frame = block.frame.with_row_index(_ROW, block.first_row)
            frame = frame.with_columns(hashes.alias(_KEY), (hashes % count).alias(_PLACE))
            for (place,), rows in frame.partition_by(_PLACE, as_dict=True).items():
                pile = piles[place]
                pile.rows += len(rows)
                pile.keys.update(rows[_KEY].unique().head(_LEAST_KEYS))
                packed = rows.drop(_KEY, _PLACE).write_ipc(None, compression="lz4")
                pile.files.append(self.spool.add(packed.getvalue()))
        self._files = _joined(piles)

    def __len__(self) -> int:
        return len(self._files)

    def table(self, number: int, options: LogOptions) -> Table:
        """Return a piece. Its rows keep their numbers in the file."""
        files = self._files[number]
        frame = pl.concat([pl.read_ipc(self.spool.read(file)) for file in files], rechunk=True)
        frame = frame.sort(_ROW)
        table = Block(frame.drop(_ROW), 0, self._separator).table(kept_as_text(options))
        return spread_nested(
            replace(
                table, rows=frame[_ROW].to_numpy()[table.rows], usual_decimal=options.usual_decimal
            ),
            options,
        )


def _joined(piles: list[_Pile]) -> list[list[int]]:
    """Return each piece's files. None is small, and the first has enough episodes to learn from."""
    left = sum(pile.rows for pile in piles)
    least = left / len(piles) / 2
    pieces, rows, keys = [list[int]()], 0, 0
    for pile in piles:
        if rows >= least and keys >= _LEAST_KEYS and left >= least:
            pieces, rows = [*pieces, []], 0
        pieces[-1] += pile.files
        rows, keys, left = rows + pile.rows, keys + len(pile.keys), left - pile.rows
    return pieces
