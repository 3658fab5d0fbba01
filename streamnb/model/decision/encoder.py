"""From a block's columns to what the decision reads: hashed features, and the cells of a table."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Hashes, Ints, State, filled
from streamnb.compiled.intrinsics import reinterpret
from streamnb.compiled.jit import in_place
from streamnb.model.bayes.tables.vocabulary import mix
from streamnb.model.decision import table, token_features
from streamnb.model.decision.hashed import Hashed, add_flags, add_vectors, append, key_for
from streamnb.model.decision.table import MISSING, Layout
from streamnb.model.decision.token_features import spellings_of
from streamnb.model.plan import Block
from streamnb.model.shape import Shape

_COLUMNS = {Shape.NUMBER: 1, Shape.CATEGORY: 1, Shape.TIME: 2, Shape.FLAGS: 1}


class Encoded(NamedTuple):
    hashed: Hashed
    """Without those of the table, until `Encoder.add_table` has seen a row."""
    cells: Hashes
    """(columns, rows)"""
    entries: Ints
    """(columns, rows) Each cell's entry of the block, if that is explained."""
    fingerprints: Hashes
    """(rows,) The same for equal events, and never 0."""


class _Source(NamedTuple):
    name: str
    shape: Shape
    salt: int
    columns: range


class Encoder:
    def __init__(self, shapes: Mapping[str, Shape], names: Mapping[str, str], state: State) -> None:
        """`names` are the features' lasting ones, under which their state is stored."""
        self._sources: list[_Source] = []
        self.columns: list[str] = []
        for name, shape in shapes.items():
            places, first = range(_COLUMNS.get(shape, 0)), len(self.columns)
            self.columns += [f"{names[name]} {place}" for place in places]
            salt = zlib.crc32(names[name].encode()) << 16
            self._sources.append(_Source(name, shape, salt, range(first, len(self.columns))))
        owners = [source for source in self._sources for _ in source.columns]
        self.layout = Layout(
            shapes=np.array([source.shape for source in owners], np.int64),
            salts=np.array([source.salt for source in owners], np.int64),
            scales=np.array([state.get(c, (0.0, 0.0)) for c in self.columns]).reshape(-1, 2),
            pairs=table.partners({each.columns[0]: each.salt for each in owners}),
        )

    def read(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        """A batch's columns, for `encode`."""
        return {
            name: spellings_of(columns[name], shape) if shape >= Shape.BAG else columns[name]
            for name, shape, _, _ in self._sources
            if name in columns
        }

    def encode(self, columns: Mapping[str, Any], wanted: Bools, block: Block) -> Encoded:
        start, rows, explained = block.start, block.stop - block.start, len(block.watched) > 0
        given = [(each, columns[each.name]) for each in self._sources if each.name in columns]
        room = filled(rows, self.layout.room, np.int64)
        most = [_add_room(source.shape, column, start, room) for source, column in given]
        hashed = Hashed.with_room(start, wanted, room, explained)
        cells = filled((len(self.columns), rows), MISSING, np.uint64)
        entries, before, offset = np.empty(cells.shape, np.int64), 0, 0
        for (source, column), longest in zip(given, most, strict=True):
            if explained:
                written = column.written if source.shape >= Shape.BAG else column
                bounds = written.bounds[start : block.stop + 1]
                offset = before - int(bounds[0])
                before += int(bounds[-1] - bounds[0])
                entries[source.columns] = bounds[:-1] + offset + np.c_[: len(source.columns)]
            _add(source, column, hashed, cells, offset, longest)
        fingerprints = np.empty(rows, np.uint64)
        _finish(self.layout.shapes, hashed, cells, fingerprints)
        return Encoded(hashed, cells, entries, fingerprints)

    def add_table(self, encoded: Encoded, first: int, last: int) -> None:
        """For these rows of the block, by the scales as they now stand."""
        coarse, scores = np.empty(len(self.columns), np.uint64), np.empty(len(self.columns))
        hashed, cells, entries, _ = encoded
        table.add_features(self.layout, cells, entries, hashed, (first, last), coarse, scores)

    def state(self) -> State:
        return dict(zip(self.columns, self.layout.scales.tolist(), strict=True))


def _add_room(shape: Shape, column: Any, start: int, room: Ints) -> int:
    if shape >= Shape.BAG:
        return token_features.add_room(column, start, room)
    if shape is Shape.VECTOR:
        room += column.values.shape[1]
    elif shape >= Shape.FLAGS:
        bounds = column.bounds[start : start + len(room) + 1]
        room += bounds[1:] - bounds[:-1]
    return 0


def _add(
    source: _Source, column: Any, hashed: Hashed, cells: Hashes, offset: int, most: int
) -> None:
    shape, start = source.shape, hashed.first_row
    if shape is Shape.NUMBER:
        cells[source.columns[0]] = column.values[start : start + cells.shape[1]].view(np.uint64)
    elif shape <= Shape.TIME:
        for place, own in enumerate(source.columns):
            table.write_tokens(column, start, place, cells[own])
    elif shape <= Shape.BITS:
        add_flags(column, hashed, source.salt, offset)
        for own in source.columns:
            table.write_flags(column, start, cells[own])
    elif shape is Shape.VECTOR:
        add_vectors(column.values, hashed, source.salt, offset)
    else:
        token_features.add(column, hashed, shape, source.salt, offset, most)


@in_place
def _finish(shapes: Ints, hashed: Hashed, cells: Hashes, fingerprints: Hashes) -> None:
    """Also adds the feature that every event has, which is the linear model's intercept."""
    for row in range(len(fingerprints)):
        state = np.uint64(0)
        for j in range(hashed.starts[row], hashed.ends[row]):
            state += mix(hashed.keys[j], reinterpret(np.float64(hashed.values[j])))
        for column in range(len(cells)):
            if shapes[column] == Shape.NUMBER and np.isnan(reinterpret(cells[column, row])):
                cells[column, row] = MISSING  # NaN has many spellings
            state = mix(state, cells[column, row])
        fingerprints[row] = state | np.uint64(1)
        append(hashed, row, key_for(0, 0, np.uint64(1)), 1.0, NONE, NONE)
