"""An event's single values as a row of a table, and the hashed features made from that.

The forest cuts the columns as they are. The linear model gets each number as bins and as a score,
and each column together with the next three.
"""

import math
from typing import NamedTuple

import numpy as np

from streamnb.columns import Flags, Tokens
from streamnb.compiled.arrays import Floats, Hashes, Ints, Singles
from streamnb.compiled.intrinsics import reinterpret
from streamnb.compiled.jit import helper, in_place, inlined
from streamnb.compiled.references import by_reference
from streamnb.model.bayes.tables.vocabulary import hash_of, mix
from streamnb.model.decision.hashed import Hashed, append, key_for
from streamnb.model.shape import Shape

MISSING = np.uint64(0x7FF8 << 48)  # NaN
"""A cell holds the bits of a number, or the hash of any other value."""

# Bins cut from a number's floating-point form need no fitting, and no outlier moves them. These
# keep about half a digit, one digit and two. -1 also drops the exponent's last bit.
_MANTISSA_BITS = (-1, 2, 6)
_GRID, _SCORE, _PER_COLUMN = range(len(_MANTISSA_BITS), len(_MANTISSA_BITS) + 3)
_BIN_VALUE, _GRID_VALUE, _SCORE_VALUE = 0.35, 0.5, 0.7  # together about as long as a category
_FARTHEST = 3.0  # spreads from the centre; a value beyond counts as that far
# A new spread makes a new grid, in which old examples and new ones share no cell. So a young model
# mends it if it is off by this factor, and a grown one only if it is off by more than two.
_NOTICEABLE = 1.5
_SAMPLING_ERROR = 8.0  # in spreads, times the root of the sample: about five standard errors
_SCALE_SAMPLE = 512  # rows, which give a spread to within a few percent

_PARTNERS = 3  # so that the cost stays linear in the columns
_CELLS_VALUE, _PRODUCT_VALUE = 0.5, 0.25  # pairs are many, and each is seen less often
_CELLS, _PRODUCT = range(2)
_PRESENT = np.uint64(1 << 63)


@by_reference
class Layout(NamedTuple):
    """For each column."""

    shapes: Ints
    salts: Ints
    scales: Floats
    """(columns, 2) A number's centre and spread. The spread is 0 until it is known."""
    pairs: Ints
    """(pairs, 3) Two columns, and the pair's own salt."""

    @property
    def room(self) -> int:
        return _PER_COLUMN * len(self.shapes) + 2 * len(self.pairs) + 1


def partners(salts: dict[int, int]) -> Ints:
    """The pairs among these columns."""
    ring = list(salts)
    steps = range(1, _PARTNERS + 1)
    ends = ((a, ring[(k + step) % len(ring)]) for k, a in enumerate(ring) for step in steps)
    pairs = sorted({(a, b) if salts[a] < salts[b] else (b, a) for a, b in ends if a != b})
    return np.array([(a, b, salts[a] * 31 + salts[b]) for a, b in pairs], np.int64).reshape(-1, 3)


@in_place
def write_tokens(column: Tokens, start: int, place: int, cells: Hashes) -> None:
    """Each row's token in this place."""
    for row in range(len(cells)):
        j = column.bounds[start + row] + place
        if j < column.bounds[start + row + 1]:
            cells[row] = hash_of(column.text, column.spans[j], column.spans[j + 1])


@in_place
def write_flags(column: Flags, start: int, cells: Hashes) -> None:
    """A list of flags is one value."""
    for row in range(len(cells)):
        first, last = column.bounds[start + row], column.bounds[start + row + 1]
        for j in range(first, last):
            flag = np.uint64(column.cells[j])
            cells[row] = flag if j == first else mix(mix(cells[row], MISSING), flag)


def fit_scales(layout: Layout, rows: Singles, learned: int) -> None:
    """From the middle half of each number's values, which no outlier moves."""
    sorted_rows = np.sort(rows[:, :: rows.shape[1] // _SCALE_SAMPLE + 1].copy())
    _fit_scales(layout, sorted_rows, learned <= _SCALE_SAMPLE)


@helper
def _middle_half(values: Singles, distinct: bool) -> tuple[float, float, int]:
    """Its centre and spread, and how many finite values there are. They come sorted."""
    n = 0
    for value in values:
        if math.isfinite(value) and not (distinct and n and value == values[n - 1]):
            values[n] = value
            n += 1
    if n == 0:
        return 0.0, 0.0, 0
    low, high = np.float64(values[n // 4]), np.float64(values[n - 1 - n // 4])
    return (low + high) / 2, 0.6 * (high - low), n  # that is about their mean deviation


@in_place
def _fit_scales(layout: Layout, sorted_rows: Singles, young: bool) -> None:
    """The weights were learned by the scale that stands, so it stays unless it is clearly off."""
    for column in range(len(layout.shapes)):
        if layout.shapes[column] != Shape.NUMBER:
            continue
        centre, spread, n = _middle_half(sorted_rows[column], False)
        if spread == 0:  # most are one value, such as 0
            centre, spread, _ = _middle_half(sorted_rows[column, :n], True)
        if spread == 0:
            continue
        scale, doubt = layout.scales[column], _SAMPLING_ERROR / math.sqrt(max(n, 1))
        unit = 2.0 ** math.floor(math.log2(spread) - 2)  # rounded, they give no value away
        tolerance = _NOTICEABLE if young else 1 + 3 * doubt
        refitted = not scale[1] / tolerance <= spread <= scale[1] * tolerance
        if refitted:
            scale[1] = np.rint(spread / unit) * unit
        if refitted or abs(centre - scale[0]) > doubt * spread:
            scale[0] = np.rint(centre / unit) * unit


@inlined
def _add_number(
    x: float, scale: Floats, salt: int, hashed: Hashed, row: int, entry: int
) -> tuple[np.uint64, float]:
    """Returns its coarse value and its score, for pairs."""
    for level in range(len(_MANTISSA_BITS)):
        leading = reinterpret(x + 0.0) >> np.uint64(52 - _MANTISSA_BITS[level])
        append(hashed, row, key_for(salt, level, leading), _BIN_VALUE, entry, entry)
    centre, spread = scale[0], scale[1]
    if spread == 0:
        return np.uint64(0), 0.0
    score = min(max((x - centre) / spread, -_FARTHEST), _FARTHEST)
    # The grid's unit is the power of two nearest to the spread, so that it seldom changes.
    exponent = reinterpret(spread * math.sqrt(2)) >> np.uint64(52)
    unit = reinterpret(exponent << np.uint64(52))
    quarters = math.floor(min(max(4 * x / unit, -1e15), 1e15))
    grid = mix(exponent, np.uint64(_GRID))
    cell = key_for(salt, _GRID, mix(grid, np.uint64(quarters)))
    append(hashed, row, cell, _GRID_VALUE, entry, entry)
    append(hashed, row, key_for(salt, _SCORE, np.uint64(0)), _SCORE_VALUE * score, entry, entry)
    return mix(grid, np.uint64(quarters >> 1)) | _PRESENT, score


@inlined
def _add_pairs(
    pairs: Ints, coarse: Hashes, scores: Floats, entries: Ints, hashed: Hashed, row: int
) -> None:
    for k in range(len(pairs)):
        a, b, salt = pairs[k, 0], pairs[k, 1], pairs[k, 2]
        if coarse[a] and coarse[b]:
            first, second = entries[a, row], entries[b, row]
            both = mix(mix(coarse[a], np.uint64(salt)), coarse[b])
            append(hashed, row, key_for(salt, _CELLS, both), _CELLS_VALUE, first, second)
            product = _PRODUCT_VALUE * scores[a] * scores[b]
            if product:
                append(hashed, row, key_for(salt, _PRODUCT, np.uint64(0)), product, first, second)


@in_place
def add_features(
    layout: Layout,
    cells: Hashes,
    entries: Ints,
    hashed: Hashed,
    rows: tuple[int, int],
    coarse: Hashes,
    scores: Floats,
) -> None:
    """`cells` and `entries` are (columns, rows). `coarse` and `scores` are room to work in."""
    for row in range(rows[0], rows[1]):
        if not hashed.wanted[hashed.first_row + row]:
            continue
        for column in range(len(cells)):
            cell, salt, entry = cells[column, row], layout.salts[column], entries[column, row]
            coarse[column], scores[column] = cell | _PRESENT, 0.0
            if cell == MISSING:
                coarse[column] = 0
            elif layout.shapes[column] == Shape.NUMBER:
                x, scale = reinterpret(cell), layout.scales[column]
                coarse[column], scores[column] = _add_number(x, scale, salt, hashed, row, entry)
            elif layout.shapes[column] != Shape.FLAGS:  # which have a feature for each position
                append(hashed, row, key_for(salt, 0, cell), 1.0, entry, entry)
        _add_pairs(layout.pairs, coarse, scores, entries, hashed, row)
