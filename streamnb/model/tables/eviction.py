"""Dropping a table's lightest rows, at a cost that follows the rows dropped and not those kept."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.jit import in_place
from streamnb.model.arrays import Bools, Floats, Ints, Singles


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


def compact(kept: Bools, *tables: NDArray[Any]) -> int:
    """Move the last rows that are kept into the gaps, and zero the rest. Returns how many stay."""
    count = int(kept.sum())
    gaps, movers = np.flatnonzero(~kept[:count]), count + np.flatnonzero(kept[count:])
    for table in tables:
        rows = table[: len(kept)].reshape(len(kept), -1).view(np.uint8)
        _move(rows, movers, gaps)
        rows[count:] = 0
    return count


@in_place
def _move(rows: NDArray[np.uint8], sources: Ints, targets: Ints) -> None:
    for k in range(len(sources)):
        source, target = rows[sources[k]], rows[targets[k]]
        for byte in range(len(source)):
            target[byte] = source[byte]
