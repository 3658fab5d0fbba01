"""A number's cues: bins cut from its floating-point form, and its place among recent values.

The first need no fitting, and no outlier moves them. The others suit a column such as 1013 ± 5.
"""

import math

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.compiled.intrinsics import reinterpret
from streamnb.compiled.jit import in_place, inlined
from streamnb.model.bayes.tables.vocabulary import mix
from streamnb.model.decision.cues import Cues, Source, append, key_for, offer_for_pairs

_MANTISSA_BITS = (-1, 2, 6)  # -1 also drops the exponent's last bit
_GRID, _SCORE, ROOM = range(len(_MANTISSA_BITS), len(_MANTISSA_BITS) + 3)
_BIN_VALUE, _GRID_VALUE, _SCORE_VALUE = 0.35, 0.5, 0.7

_FARTHEST = 3.0  # spreads from the centre; a value beyond counts as that far
_SLOWEST = 1 / 128
_LEAST_SPREAD = 1e-200
_SEEN, _CENTRE, _SPREAD, _LAST = range(4)


@inlined
def _follow(memory: Floats, x: float) -> None:
    """A running centre and spread. They start from the closest neighbours of the first four."""
    if memory[_SEEN] and x == memory[_LAST]:  # repeats would shrink the spread to nothing
        return
    memory[_SEEN] += 1
    if memory[_SEEN] > 4:
        rate, reach = max(2 / (memory[_SEEN] + 1), _SLOWEST), _FARTHEST * memory[_SPREAD]
        step = min(max(x - memory[_CENTRE], -reach), reach)
        memory[_CENTRE] += rate * step
        memory[_SPREAD] += rate * (abs(step) - memory[_SPREAD])
    elif memory[_SEEN] == 2 or abs(x - memory[_LAST]) < memory[_SPREAD]:
        memory[_CENTRE], memory[_SPREAD] = x, max(abs(x - memory[_LAST]), _LEAST_SPREAD)
    memory[_LAST] = x


@inlined
def _add_relative(x: float, cues: Cues, source: Source, row: int, entry: int) -> None:
    centre, spread = source.memory[_CENTRE], source.memory[_SPREAD]
    score = min(max((x - centre) / spread, -_FARTHEST), _FARTHEST)
    # The grid's unit is the power of two nearest to the spread, so that it seldom changes.
    exponent = reinterpret(spread * math.sqrt(2)) >> np.uint64(52)
    unit = reinterpret(exponent << np.uint64(52))
    quarters = math.floor(min(max(4 * x / unit, -1e15), 1e15))
    scale = mix(exponent, np.uint64(_GRID))
    grid = key_for(source.salt, _GRID, mix(scale, np.uint64(quarters)))
    append(cues, row, grid, _GRID_VALUE, entry, entry)
    append(
        cues, row, key_for(source.salt, _SCORE, np.uint64(0)), _SCORE_VALUE * score, entry, entry
    )
    offer_for_pairs(source, row, mix(scale, np.uint64(quarters >> 1)), entry)
    source.scores[row] = score


@in_place
def add(values: Floats, cues: Cues, source: Source) -> None:
    for row in range(len(cues.ends)):
        i = source.start + row
        x, entry = values[i], i + source.offset
        if not source.scored[i] or math.isnan(x):
            continue
        for level in range(len(_MANTISSA_BITS)):
            leading = reinterpret(x + 0.0) >> np.uint64(52 - _MANTISSA_BITS[level])
            append(cues, row, key_for(source.salt, level, leading), _BIN_VALUE, entry, entry)
        if source.memory[_SPREAD]:
            _add_relative(x, cues, source, row, entry)
        if source.trained[row]:
            _follow(source.memory, x)
