"""The tokeniser: all the texts of a batch in a few compiled passes over their UTF-8."""

from collections.abc import Sequence

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import Bytes, Ints, filled
from streamnb.compiled.jit import inlined, kernel
from streamnb.compiled.ragged import Ragged
from streamnb.text.characters import (
    GAP,
    JOINER,
    KEYCAP,
    MARK,
    PICTOGRAPH,
    REGION,
    SKIN_TONE,
    SPACED,
    UNSPACED,
    alphabet_of,
)
from streamnb.text.pairs import with_syllable_pairs, with_word_pairs
from streamnb.text.spelling import respell
from streamnb.text.utf8 import code_at, copy_short, is_ascii

_LOWER_CASE = 0x20  # the bit that ASCII's small letters have, as do its digits
_ZERO, _NINE, _HASH, _STAR = b"09#*"


def tokenise(texts: Sequence[str], case_sensitive: bool = False, ngrams: int = 1) -> Tokens:
    alphabet = alphabet_of(case_sensitive)
    starts, source = Ragged.of([text.encode() for text in texts])
    if source.tobytes().isascii():
        return split(starts, source, alphabet.kinds, case_sensitive, ngrams)
    starts, source = respell(starts, source, case_sensitive)
    words = split(starts, source, alphabet.kinds, case_sensitive, ngrams)
    return _once_each(*with_syllable_pairs(words.bounds, words.spans, words.text))


def split(starts: Ints, source: Bytes, kinds: Bytes, case_sensitive: bool, ngrams: int) -> Tokens:
    """The tokens of packed texts, which come respelled unless they are ASCII."""
    bounds, spans, text = _split(source, starts, kinds, 0 if case_sensitive else _LOWER_CASE)
    if ngrams == 2:
        bounds, spans, text = with_word_pairs(bounds, spans, text)
    return _once_each(bounds, spans, text)


def _once_each(bounds: Ints, spans: Ints, text: Bytes) -> Tokens:
    return Tokens(bounds, spans, text, filled(len(spans) - 1, 1.0, np.float64))


@kernel
def _split(source: Bytes, starts: Ints, kinds: Bytes, case: int) -> tuple[Ints, Ints, Bytes]:
    """`case` is set in each byte of an ASCII row's tokens."""
    bounds = np.zeros(len(starts), np.int64)
    spans = np.empty(2 * len(source) // 3 + len(starts), np.int64)  # the densest text is "a©a©"
    text = np.empty(2 * len(source), np.uint8)
    spans[0] = tokens = 0
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        if is_ascii(source, start, stop):
            tokens = _split_ascii(source, start, stop, kinds, case, spans, text, tokens)
        else:
            tokens = _split_any(source, start, stop, kinds, spans, text, tokens)
        bounds[row + 1] = tokens
    return bounds, spans[: tokens + 1], text[: spans[tokens]]


@inlined
def _split_ascii(
    source: Bytes,
    start: int,
    stop: int,
    kinds: Bytes,
    case: int,
    spans: Ints,
    text: Bytes,
    tokens: int,
) -> int:
    """With no branch, since the CPU cannot guess where a word ends."""
    size, before = spans[tokens], GAP
    for place in range(start, stop):
        byte = source[place]
        kind = int(kinds[byte])
        text[size] = byte | case
        size += kind
        tokens += kind > before
        spans[tokens] = size
        before = kind
    return tokens


@inlined
def _split_any(
    source: Bytes, start: int, stop: int, kinds: Bytes, spans: Ints, text: Bytes, tokens: int
) -> int:
    """Each character is left out, or extends the last token, or begins a new one."""
    size = spans[tokens]
    before = GAP  # the kind of the last character
    last = after = start  # where that character starts and ends
    paired = False  # whether the last token has both halves of a pair or a flag
    while after < stop:
        place = after
        code, after = code_at(source, place)
        kind = int(np.int64(kinds[code]))
        first = place  # where the bytes to be written start

        if kind <= SPACED:  # without a branch, as for ASCII
            tokens += kind & (before != SPACED)
            first = place if kind else after
        elif kind == KEYCAP and place > start and _is_key(source[place - 1]):
            if before == SPACED:  # take the digit back from its word
                size -= 1
                spans[tokens] = size
                tokens -= spans[tokens - 1] == size
            first = place - 1
            tokens += 1
        else:
            if kind in (MARK, KEYCAP):  # it goes with the letter before it, if there is one
                kind = before if before <= UNSPACED else GAP
            if kind == GAP:
                first = after
            elif kind in (UNSPACED, REGION):
                completes = kind == before and not paired
                overlaps = kind == before == UNSPACED and paired
                first = last if overlaps else place
                tokens += not completes
                paired = completes or overlaps
            elif kind in (PICTOGRAPH, SKIN_TONE):
                tokens += before != JOINER

        size = copy_short(source, first, after, text, size)
        spans[tokens] = size
        before, last = kind, place
    return tokens


@inlined
def _is_key(byte: int) -> bool:
    return _ZERO <= byte <= _NINE or byte in (_HASH, _STAR)
