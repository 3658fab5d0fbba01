"""A feature's column as fields of payloads, and back.

The fields' names include the feature's definition, so a changed feature never meets an old column.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from streamnb.columns import Column, Flags, Numbers, Tokens, Vectors
from streamnb.compiled.arrays import Bools, Floats, Ints, bounds_of
from streamnb.compiled.ragged import Ragged
from streamnb.features import Feature
from streamnb.fields import field
from streamnb.join.payloads import Field, Reader

_PARTS = {
    Numbers: ["values"],
    Vectors: ["values"],
    Flags: ["cells", "counts"],
    Tokens: ["lengths", "text", "counts"],
}


def fields_of(name: str, feature: Feature, column: Column, given: Bools) -> list[Field]:
    names = _names(name, feature, type(column))
    return [Field(*named, given) for named in zip(names, _parts(column), strict=True)]


def columns_in(
    payloads: Ragged, formats: Ints, features: Mapping[str, Feature], like: Mapping[str, Column]
) -> dict[str, Column]:
    """Where a payload has no column for a feature, its value is read as in that stored format.

    It was accepted once, so no limit applies to it.
    """
    reader, columns = Reader(payloads), {}
    document = cache(lambda row: from_json(values()[row]))
    values = cache(lambda: Reader(payloads).rows("values"))
    for name, feature in features.items():
        stored, given = _stored(reader, name, feature, type(like[name]))
        parts: list[Any] = [stored]
        rows = [given.nonzero()[0]]
        for format in set(formats[~given].tolist()):
            rows.append(np.flatnonzero(~given & (formats == format)))
            held = [document(row).get(name) for row in rows[-1].tolist()]
            parts.append(_read(feature.without_limits(), field.Field(name, held), format))
        if len(parts) > 1:
            stored = stored.stacked(parts).take(np.argsort(np.concatenate(rows)))
        columns[name] = stored
    return columns


def _read(feature: Feature, values: field.Field, format: int) -> Column:
    if format == 1:
        return feature.column_as_format_1(values)
    return feature.column_as_format_2(values) if format == 2 else feature.column(values)[0]


def _stored(
    reader: Reader, name: str, feature: Feature, kind: type[Column]
) -> tuple[Column, Bools]:
    """The column of the rows that hold one, and which those are."""
    fields = list(map(reader.field, _names(name, feature, kind)))
    given = fields[0].given
    edges = np.append(given, True)
    parts = [Ragged(each.values.bounds[edges], each.values.data) for each in fields]
    return _column(kind, *parts), given


def _names(name: str, feature: Feature, kind: type[Column]) -> list[str]:
    meaning = json.dumps([name, feature.definition(), kind.__name__], sort_keys=True)
    return [meaning + part for part in _PARTS[kind]]


def _parts(column: Column) -> list[Ragged]:
    bounds = column.bounds
    match column:
        case Numbers(values):
            return [_as_bytes(bounds, values)]
        case Vectors(vectors):
            return [_as_bytes(bounds * vectors.shape[1], vectors.ravel())]
        case Flags(_, cells, counts):
            return [_as_bytes(bounds, cells.astype(np.uint32)), _unless_ones(bounds, counts)]
        case Tokens(_, spans, text, counts):
            lengths = _as_bytes(bounds, np.diff(spans).astype(np.uint32))
            return [lengths, Ragged(spans[bounds], text), _unless_ones(bounds, counts)]


def _column(kind: type[Column], first: Ragged, *others: Ragged) -> Column:
    if kind is Numbers:
        return Numbers(first.data.view(np.float64))
    bounds = first.bounds // 4  # each of the others begins with four bytes for an element
    if kind is Vectors:
        return Vectors.of_lengths(np.diff(bounds), first.data.view(np.float32))
    numbers, counts = first.data.view(np.uint32).astype(np.int64), _counts(bounds, others[-1])
    if kind is Flags:
        return Flags(bounds, numbers, counts)
    return Tokens(bounds, bounds_of(numbers), others[0].data, counts)


def _as_bytes(bounds: Ints, elements: NDArray[Any]) -> Ragged:
    return Ragged(bounds * elements.itemsize, np.ascontiguousarray(elements).view(np.uint8))


def _unless_ones(bounds: Ints, counts: Floats) -> Ragged:
    return _as_bytes(bounds, counts) if (counts != 1).any() else _as_bytes(bounds * 0, counts[:0])


def _counts(bounds: Ints, stored: Ragged) -> Floats:
    counts = np.ones(bounds[-1])
    if len(stored.data):
        counts[np.repeat(stored.sizes > 0, np.diff(bounds))] = stored.data.view(np.float64)
    return counts
