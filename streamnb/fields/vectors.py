"""Lists of numbers as vectors of one length, each with a norm of 1."""

import math
import re
import struct
from collections import Counter
from typing import Any

import numpy as np
from msgspec import Raw
from pydantic_core import from_json

from streamnb.compiled.arrays import Floats, Singles
from streamnb.compiled.jit import in_place, reduction
from streamnb.errors import BadEvent, Reason
from streamnb.fields.field import Field
from streamnb.fields.json_numbers import numbers_in
from streamnb.fields.values import shown, wrong

MOST_DIMENSIONS = 16_384  # four times those of the largest embeddings in common use

_SEPARATOR = re.compile(r"[,\s]\s*")


def unit_vectors(field: Field, dimensions: int | None) -> Singles:
    """(n, dimensions) A missing or bad value is all zero.

    Without `dimensions`, vectors must have the length that most of the field's have.
    """
    vectors = field.read(unit_vector)
    lengths = Counter(len(vector) for vector in vectors if vector is not None)
    dimensions = dimensions or max(lengths, key=lengths.__getitem__, default=0)
    matrix = np.zeros((len(vectors), dimensions), np.float32)
    for row, vector in enumerate(vectors):
        if vector is None:
            continue
        if len(vector) == dimensions:
            matrix[row] = vector
        else:
            message = f"{field.name}: expected {dimensions:,} numbers, got {len(vector):,}"
            field.faults.setdefault(row, BadEvent(Reason.WRONG_TYPE, message))
    return matrix


def unit_vector(value: Any) -> Singles | None:
    """An empty list is missing, since Protobuf can leave a list out in no other way."""
    numbers = numbers_in(value) if isinstance(value, Raw) else None
    if numbers is None:
        numbers = _as_array(_items_of(value))
    if len(numbers) == 0:
        return None
    if len(numbers) > MOST_DIMENSIONS:
        message = f"expected at most {MOST_DIMENSIONS:,} numbers, got {len(numbers):,}"
        raise BadEvent(Reason.TOO_LARGE, message)
    vector = np.empty(len(numbers), np.float32)
    if not normalise(numbers, vector):
        raise _fault_of(numbers.tolist())
    return vector


def _items_of(value: Any) -> list[Any]:
    if isinstance(value, Raw):
        try:
            value = from_json(bytes(value))
        except ValueError as error:
            raise BadEvent(Reason.WRONG_TYPE, f"expected a list of numbers: {error}") from None
    if isinstance(value, str):
        return _items_of_cell(value)
    if not isinstance(value, list | None):
        raise wrong("a list of numbers", value)
    return value or []


def _as_array(items: list[Any]) -> Floats:
    """numpy by itself would be slower, and would take text and null for numbers."""
    try:
        return np.frombuffer(bytearray(struct.pack(f"{len(items)}d", *items)))
    except (struct.error, OverflowError):
        raise _fault_of(items) from None


def _items_of_cell(cell: str) -> list[float]:
    """A table's cell, as JSON, numpy or PostgreSQL writes an array: [1, 2], [1. 2.] or {1,2}."""
    text = cell.strip()
    if text and text[0] + text[-1] not in ("[]", "{}"):
        raise wrong("a list of numbers (to embed text, give the feature a model)", cell)
    try:
        return list(map(float, _SEPARATOR.split(text[1:-1].strip()))) if text[1:-1] else []
    except ValueError:
        raise wrong("a list of numbers", cell) from None


def _fault_of(items: list[Any]) -> BadEvent:
    for position, item in enumerate(items):
        if item is None or (isinstance(item, float) and math.isnan(item)):
            return BadEvent(Reason.OUT_OF_RANGE, f"item {position} of the vector is NaN or null")
        if not isinstance(item, int | float):
            message = f"expected a list of numbers, but item {position} is {shown(item)}"
            return BadEvent(Reason.WRONG_TYPE, message)
        if abs(item) > np.finfo(np.float64).max.item():
            return BadEvent(Reason.OUT_OF_RANGE, f"item {position} of the vector is infinite")
    return BadEvent(Reason.OUT_OF_RANGE, "the vector is all zero, so it has no direction")


@reduction
def _sum_of_squares(numbers: Floats, unit: float) -> float:
    total = 0.0
    for j in range(len(numbers)):
        total += (numbers[j] / unit) ** 2
    return total


@in_place
def normalise(numbers: Floats, vector: Singles) -> bool:
    """Writes the numbers, scaled to a norm of 1, unless one is not finite or all are zero."""
    largest, finite = 0.0, True
    for j in range(len(numbers)):
        finite &= math.isfinite(numbers[j])
        largest = max(largest, abs(numbers[j]))
    if not finite or largest == 0:
        return False
    scale = 1 / math.sqrt(_sum_of_squares(numbers, largest))  # so no square overflows
    for j in range(len(numbers)):
        vector[j] = numbers[j] / largest * scale
    return True
