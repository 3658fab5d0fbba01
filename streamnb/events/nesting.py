"""How deep JSON texts go, which the parser does not tell of the fields that it passes over.

The loop takes eight bytes at a time. A *mask* is such a word with 1 or 0 in each byte.
"""

import numpy as np

from streamnb.compiled.arrays import Bools, Bytes, Ints
from streamnb.compiled.intrinsics import load_word
from streamnb.compiled.jit import inlined, kernel

_EACH = np.uint64(0x0101010101010101)
_LOW_BITS = np.uint64(0x7F) * _EACH
_CURLS = np.uint64(0x20) * _EACH  # the bit by which a brace differs from a bracket
_QUOTE, _BACKSLASH, _OPEN, _CLOSE = (np.uint64(byte) * _EACH for byte in b'"\\{}')
_ONE, _TOP_BIT, _LAST_BYTE = np.uint64(1), np.uint64(7), np.uint64(56)


@kernel
def may_reach(starts: Ints, source: Bytes, limit: int) -> Bools:
    """True for each valid text that is nested this deep, and for some that come within 8 levels."""
    found = np.zeros(len(starts) - 1, np.bool_)
    for row in range(len(found)):
        found[row] = _may_reach(source, starts[row], starts[row + 1], limit)
    return found


@inlined
def _may_reach(source: Bytes, start: int, stop: int, limit: int) -> bool:
    depth, quotes_before, escaped = 0, np.uint64(0), False
    for place in range(start, stop - 7, 8):  # the bytes left over can only close
        word = load_word(source, place)
        quotes, backslashes = _equal(word, _QUOTE), _equal(word, _BACKSLASH)
        if backslashes or escaped:
            quotes, escaped = _unescaped(quotes, backslashes, escaped)
        running = (quotes + quotes_before) * _EACH  # each byte counts the quotes up to it
        quotes_before = running >> _LAST_BYTE & _ONE
        depth += _count(_equal(word | _CURLS, _OPEN) & ~running)
        if depth >= limit:
            return True
        depth -= _count(_equal(word | _CURLS, _CLOSE) & ~running)
    return False


@inlined
def _equal(word: np.uint64, pattern: np.uint64) -> np.uint64:
    differing = word ^ pattern
    nonzero = ((differing & _LOW_BITS) + _LOW_BITS) | differing  # in each byte's top bit
    return ~nonzero >> _TOP_BIT & _EACH


@inlined
def _count(mask: np.uint64) -> int:
    return int(np.int64(mask * _EACH >> _LAST_BYTE))


@inlined
def _unescaped(quotes: np.uint64, backslashes: np.uint64, escaped: bool) -> tuple[np.uint64, bool]:
    """`escaped` is for the first byte. Also returns that for the next word's."""
    for k in range(8):
        bit = _ONE << np.uint64(8 * k)
        if escaped:
            quotes &= ~bit
        escaped = not escaped and backslashes & bit != 0
    return quotes, escaped
