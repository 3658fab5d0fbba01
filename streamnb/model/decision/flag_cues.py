"""A flag's cue is its position with its value."""

import math

import numpy as np

from streamnb.columns import Flags
from streamnb.compiled.arrays import Ints
from streamnb.compiled.jit import in_place
from streamnb.compiled.vector_math import total
from streamnb.model.decision.cues import NORM, Cues, Source, append, key_for, offer_for_pairs
from streamnb.model.plan import Block


def room(column: Flags, block: Block) -> Ints:
    bounds = column.bounds[block.start : block.stop + 1]
    return bounds[1:] - bounds[:-1]


@in_place
def add(column: Flags, cues: Cues, source: Source) -> None:
    for row in range(len(cues.ends)):
        i = source.start + row
        first, last = column.bounds[i], column.bounds[i + 1]
        if not source.scored[i] or first == last:
            continue
        squared_norm = min(last - first, NORM**2)
        unit = squared_norm / total(column.counts[first:last])
        for j in range(first, last):
            key, entry = key_for(source.salt, 0, np.uint64(column.cells[j])), j + source.offset
            append(cues, row, key, math.sqrt(column.counts[j] * unit), entry, entry)
        if last == first + 1:
            offer_for_pairs(source, row, np.uint64(column.cells[first]), first + source.offset)
