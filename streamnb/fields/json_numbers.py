"""A JSON list of numbers, read straight into an array.

Making a Python object of each number would cost more than all else that is done with an embedding.
"""

import numpy as np
from msgspec import Raw
from numba.cpython.unsafe.numbers import trailing_zeros

from streamnb.compiled.arrays import Bytes, Floats
from streamnb.compiled.intrinsics import load_word
from streamnb.compiled.jit import in_place, inlined

_POWERS_OF_TEN = 10.0 ** np.arange(200)
_PADDING = bytes(8)  # so that a word can be loaded at any place of the text
_PLUS, _MINUS, _POINT, _ZERO, _NINE, _OPEN, _CLOSE, _SPACE, _E = b"+-.09[] e"
_LOWER_CASE = 0x20


def numbers_in(valid: Raw) -> Floats | None:
    """Each within a few units in the last place. None for other JSON, and for extreme exponents."""
    text = np.frombuffer(b"".join((valid, _PADDING)), np.uint8)
    numbers = np.empty(len(text) // 2)
    count = _read_list(text, numbers)
    return numbers[:count] if count else None


@inlined
def _eight_digits(word: np.uint64) -> np.uint64:
    """The number that a word's bytes spell, by joining neighbours three times."""
    word &= np.uint64(0x0F0F0F0F0F0F0F0F)
    word = (word * np.uint64(10) + (word >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    word = (word * np.uint64(100) + (word >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    return (word * np.uint64(10_000) + (word >> np.uint64(32))) & np.uint64(0xFFFFFFFF)


@inlined
def _append_digits(text: Bytes, place: int, value: float) -> tuple[float, int]:
    """The value with the run of digits at this place appended, and the place after the run."""
    while True:
        word = load_word(text, place)
        # Of all that can follow within a number or end it, only a digit has 3 as its upper half.
        others = (word & np.uint64(0xF0F0F0F0F0F0F0F0)) ^ np.uint64(0x3030303030303030)
        if others:
            break
        value = value * 1e8 + np.int64(_eight_digits(word))
        place += 8
    digits = int(np.int64(trailing_zeros(others))) >> 3
    last = (word << np.uint64(8)) << np.uint64(56 - 8 * digits)
    return value * _POWERS_OF_TEN[digits] + np.int64(_eight_digits(last)), place + digits


@inlined
def _read_number(text: Bytes, place: int) -> tuple[float, int]:
    """The number and the place after it. NaN for what is no number, or an extreme one."""
    negative = text[place] == _MINUS
    place += negative
    if not _ZERO <= text[place] <= _NINE:
        return np.nan, place
    value, exponent = 0.0, 0.0
    while _ZERO <= text[place] <= _NINE:  # seldom more than once
        value, place = 10 * value + (text[place] - _ZERO), place + 1
    if text[place] == _POINT:
        value, end = _append_digits(text, place + 1, value)
        exponent, place = float(place + 1 - end), end
    if text[place] | _LOWER_CASE == _E:
        sign = text[place + 1]
        written, place = _append_digits(text, place + 1 + (sign in (_MINUS, _PLUS)), 0.0)
        exponent += -written if sign == _MINUS else written
    if abs(exponent) >= len(_POWERS_OF_TEN) or value > 1e100:
        return np.nan, place
    power = _POWERS_OF_TEN[int(abs(exponent))]
    return (1 - 2 * negative) * (value / power if exponent < 0 else value * power), place


@inlined
def _after_space(text: Bytes, place: int) -> int:
    while 0 < text[place] <= _SPACE:
        place += 1
    return place


@in_place
def _read_list(text: Bytes, numbers: Floats) -> int:
    """How many numbers it has written; 0 if it gave up."""
    if text[0] != _OPEN:
        return 0
    place = count = 0
    while text[place] != _CLOSE:
        number, place = _read_number(text, _after_space(text, place + 1))
        if np.isnan(number):
            return 0
        numbers[count] = number
        count += 1
        place = _after_space(text, place)
    return count
