"""A feature's values as the column that its family reads."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from streamnb import config
from streamnb.events import values
from streamnb.events.fields import Field
from streamnb.events.tokens import pack, tokenise
from streamnb.model.batch import Bools, Column, Flags, Floats, Ints, Numbers, Tokens, bounds_of
from streamnb.model.classes import fold


def read_column(field: Field, feature: config.Feature) -> tuple[Column, Bools]:
    """The column, and which rows have the feature."""
    match feature:
        case config.NumberFeature():
            return _number(field, feature)
        case config.TextFeature():
            texts = field.values if field.types == {str} else field.read(values.text)
            return tokenise(texts, feature.case_sensitive, feature.ngrams), _truthy(texts)
        case config.CategoryFeature():
            return _category(field, feature)
        case config.CountsFeature():
            bounds, tokens, counts, present = _ragged(field.read(values.token_counts))
            key = cache(lambda token: fold(token, feature.case_sensitive).encode())
            return Tokens(bounds, *pack(list(map(key, tokens))), counts), present
        case config.BinaryFeature():
            reader = partial(values.binary_cells, longest=feature.max_values)
            bounds, cells, counts, present = _ragged(field.read_repeating(reader))
        case config.BitsFeature():
            bounds, cells, counts, present = _ragged(field.read(values.bit_counts))
    return Flags(bounds, np.array(cells, np.int64), counts), present


def _truthy(items: Sequence[object]) -> Bools:
    return np.fromiter(map(bool, items), np.bool_, len(items))


def _number(field: Field, feature: config.NumberFeature) -> tuple[Numbers, Bools]:
    largest = values.LARGEST_NUMBER
    low = -largest if feature.min is None else max(feature.min, -largest)
    high = largest if feature.max is None else min(feature.max, largest)
    numbers = field.numbers(low, high)
    if feature.transform == "log":
        numbers = np.copysign(np.log1p(np.abs(numbers)), numbers)
    return Numbers(numbers), ~np.isnan(numbers)


def _category(field: Field, feature: config.CategoryFeature) -> tuple[Tokens, Bools]:
    def key(value: Any) -> bytes:
        return fold(values.scalar(value) or "", feature.case_sensitive).encode()

    starts, text = pack(field.read_repeating(key))
    present = np.diff(starts) > 0
    spans = np.append(starts[:-1][present], starts[-1])
    return Tokens(
        bounds_of(present.astype(np.int64)), spans, text, np.ones(len(spans) - 1)
    ), present


def _ragged(
    rows: Sequence[list[tuple[Any, float]] | None],
) -> tuple[Ints, list[Any], Floats, Bools]:
    """Rows of (entry, count) as bounds, entries, counts, and which rows are present."""
    pairs = [pair for row in rows if row for pair in row]
    return (
        bounds_of(np.array([len(row or ()) for row in rows], np.int64)),
        [entry for entry, _ in pairs],
        np.array([count for _, count in pairs], np.float64),
        np.array([row is not None for row in rows], np.bool_),
    )
