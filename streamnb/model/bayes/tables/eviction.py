"""Dropping a table's lightest rows, at a cost that follows the rows dropped and not those kept."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bools, Floats, Ints, Singles
from streamnb.compiled.jit import in_place


def heaviest(weights: Floats | Singles, count: int, seniority: Ints | None = None) -> Bools:
    """Marks this many of the weights. Of equals, those go first whose seniority is least."""
    if count == 0:
        return np.zeros(len(weights), np.bool_)
    cut = np.partition(weights, -count)[-count]
    marked: Bools = weights > cut
    ties = np.flatnonzero(weights == cut)
    if seniority is not None:
        ties = ties[np.argsort(seniority[ties], kind="stable")]
    marked[ties[marked.sum() - count :]] = True
    return marked


class Moves(NamedTuple):
    """The last rows that are kept go into the gaps."""

    remaining: int
    sources: Ints
    targets: Ints


def compaction(kept: Bools) -> Moves:
    remaining = int(kept.sum())
    sources = remaining + np.flatnonzero(kept[remaining:])
    return Moves(remaining, sources, np.flatnonzero(~kept[:remaining]))


def compact(moves: Moves, *tables: NDArray[Any]) -> None:
    """Make the moves, and zero the rows beyond those that remain."""
    move_rows(moves.sources, moves.targets, *tables)
    for table in tables:
        table[moves.remaining :] = 0


def move_rows(sources: Ints, targets: Ints, *tables: NDArray[Any]) -> None:
    """In this order, and with no copy between."""
    for table in tables:
        _move(table.reshape(len(table), -1).view(np.uint8), sources, targets)


@in_place
def _move(rows: NDArray[np.uint8], sources: Ints, targets: Ints) -> None:
    for k in range(len(sources)):
        source, target = rows[sources[k]], rows[targets[k]]
        for byte in range(len(source)):
            target[byte] = source[byte]
