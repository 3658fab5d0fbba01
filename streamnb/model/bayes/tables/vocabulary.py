"""Tokens to rows of a table: an open-addressing hash table that compiled loops can use.

A key is 32 bytes. A token that fits is stored whole, padded with a byte that UTF-8 never uses, so
it is compared exactly. A longer one is stored as its first 23 bytes, a marker and a 64-bit hash.
"""

import secrets

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.arrays import Bytes
from streamnb.compiled.intrinsics import load_word
from streamnb.compiled.jit import inlined, kernel

Keys = NDArray[np.uint64]
Index = NDArray[np.int32]
Key = tuple[np.uint64, np.uint64, np.uint64, np.uint64]

KEY_WORDS = 4
EMPTY = -1
# Only where a key lies in the index depends on the seed, so results do not. It keeps crafted
# tokens from piling up in one place.
SEED = np.uint64(secrets.randbits(64))

_ZERO = np.uint64(0)
_PADDING = np.uint64(0xFFFF_FFFF_FFFF_FFFF)
_MARKER = np.uint64(0xFE << 56)
_GOLDEN = np.uint64(0x9E37_79B9_7F4A_7C15)


def new_index(keys: Keys, used: int) -> Index:
    """An index of the first `used` keys, with room for all the others."""
    index = np.full(2 << len(keys).bit_length(), EMPTY, np.int32)
    _fill(index, keys, used, SEED)
    return index


def spell(key: Keys) -> str:
    stored = key.astype("<u8").tobytes()
    if stored[23] == 0xFE:
        return stored[:23].decode(errors="ignore") + "…"
    return stored.rstrip(b"\xff").decode()


@inlined
def word_at(text: Bytes, start: int, stop: int) -> np.uint64:
    """Up to eight bytes as a little-endian number, padded."""
    if start < stop and start + 8 <= len(text):
        word: np.uint64 = load_word(text, start)
        return word | (_PADDING << np.uint64(8 * (stop - start)) if stop - start < 8 else _ZERO)
    word = _PADDING
    for position in range(min(stop, start + 8) - 1, start - 1, -1):
        word = (word << np.uint64(8)) | np.uint64(text[position])
    return word


@inlined
def mix(state: np.uint64, word: np.uint64) -> np.uint64:
    state = (state ^ word) * _GOLDEN
    return state ^ (state >> np.uint64(29))


@inlined
def key_of(text: Bytes, start: int, stop: int) -> Key:
    if stop - start <= 8:
        return word_at(text, start, stop), _PADDING, _PADDING, _PADDING
    first, second = word_at(text, start, stop), word_at(text, start + 8, stop)
    third, fourth = word_at(text, start + 16, stop), word_at(text, start + 24, stop)
    if stop - start > 8 * KEY_WORDS:
        for position in range(start + 16, stop, 8):
            fourth = mix(mix(fourth, _GOLDEN), word_at(text, position, stop))
        third = (third & (_PADDING >> np.uint64(8))) | _MARKER
    return first, second, third, fourth


@inlined
def erase(keys: Keys, row: int) -> None:
    """Overwrite a token with a key that no text has. The index may go on pointing to it."""
    keys[row, 0] = keys[row, 1] = _PADDING
    keys[row, 2], keys[row, 3] = _MARKER | _PADDING >> np.uint64(8), row


@inlined
def hash_of(text: Bytes, start: int, stop: int) -> np.uint64:
    """The same in every process, unlike a key's position in the index."""
    state = mix(_GOLDEN, word_at(text, start, stop))
    for position in range(start + 8, stop, 8):
        state = mix(state, word_at(text, position, stop))
    return state


@inlined
def probe(index: Index, keys: Keys, key: Key, seed: np.uint64) -> int:
    """Where the index holds this key's row, or else the empty position where it belongs."""
    a, b, c, d = key
    mask = len(index) - 1
    state = mix(seed, a) if b == _PADDING else mix(mix(mix(mix(seed, a), b), c), d)
    position = int(np.int64(state * _GOLDEN >> np.uint64(32))) & mask
    row = index[position]
    while row != EMPTY:
        if (keys[row, 0] ^ a) | (keys[row, 1] ^ b) | (keys[row, 2] ^ c) | (keys[row, 3] ^ d) == 0:
            break
        position = (position + 1) & mask
        row = index[position]
    return position


@kernel
def _fill(index: Index, keys: Keys, used: int, seed: np.uint64) -> None:
    for row in range(used):
        key = keys[row, 0], keys[row, 1], keys[row, 2], keys[row, 3]
        index[probe(index, keys, key, seed)] = row
