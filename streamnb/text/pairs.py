"""Tokens made of other tokens: pairs of words, and pairs of a Korean word's syllables."""

import numpy as np

from streamnb.compiled.arrays import Bytes, Ints
from streamnb.compiled.jit import inlined, kernel
from streamnb.compiled.ragged import copy
from streamnb.text.utf8 import code_at, copy_short

_SPACE = ord(" ")
_FIRST_SYLLABLE = ord("\N{HANGUL SYLLABLE GA}")
_LAST_SYLLABLE = ord("\N{HANGUL SYLLABLE HIH}")
_SYLLABLE_BYTES = 3


@kernel
def with_word_pairs(bounds: Ints, spans: Ints, text: Bytes) -> tuple[Ints, Ints, Bytes]:
    """After each token but a row's first, add it again behind the one before and a space."""
    new_bounds, new_spans = np.zeros(len(bounds), np.int64), np.zeros(2 * len(spans), np.int64)
    new_text = np.empty(3 * len(text) + len(spans), np.uint8)
    tokens = end = 0

    def write(token: int, to: int) -> int:
        return copy(text, spans[token], spans[token + 1], new_text, to)

    for row in range(len(bounds) - 1):
        for token in range(bounds[row], bounds[row + 1]):
            tokens += 1
            new_spans[tokens] = end = write(token, end)
            if token > bounds[row]:
                end = write(token - 1, end)
                new_text[end] = _SPACE
                tokens += 1
                new_spans[tokens] = end = write(token, end + 1)
        new_bounds[row + 1] = tokens
    return new_bounds, new_spans[: tokens + 1], new_text[:end]


@inlined
def _may_have_hangul(text: Bytes) -> bool:
    found = False
    for place in range(len(text)):
        found |= (text[place] >= 0xEA) & (text[place] <= 0xED)  # a syllable's first byte
    return found


@inlined
def _has_space(text: Bytes, start: int, stop: int) -> bool:
    found = False
    for place in range(start, stop):
        found |= text[place] == _SPACE
    return found


@kernel
def with_syllable_pairs(bounds: Ints, spans: Ints, text: Bytes) -> tuple[Ints, Ints, Bytes]:
    """End each row with the adjacent Hangul syllables of its words, unless they are the word.

    Korean writes particles and endings onto a word, so its stem is seldom a token by itself.
    """
    if not _may_have_hangul(text):
        return bounds, spans, text
    new_bounds = np.zeros(len(bounds), np.int64)
    new_spans = np.empty(len(spans) + len(text) // _SYLLABLE_BYTES, np.int64)
    new_text = np.empty(3 * len(text), np.uint8)
    new_spans[0] = tokens = 0

    def emit(start: int, stop: int, token: int) -> int:
        new_spans[token + 1] = copy_short(text, start, stop, new_text, new_spans[token])
        return token + 1

    def emit_pairs(place: int, stop: int, token: int) -> int:
        syllables = 0
        while place < stop:
            code, place = code_at(text, place)
            syllables = syllables + 1 if _FIRST_SYLLABLE <= code <= _LAST_SYLLABLE else 0
            if syllables >= 2:
                token = emit(place - 2 * _SYLLABLE_BYTES, place, token)
        return token

    for row in range(len(bounds) - 1):
        for word in range(bounds[row], bounds[row + 1]):
            tokens = emit(spans[word], spans[word + 1], tokens)
        for word in range(bounds[row], bounds[row + 1]):
            start, stop = spans[word], spans[word + 1]
            if stop - start > 2 * _SYLLABLE_BYTES and not _has_space(text, start, stop):
                tokens = emit_pairs(start, stop, tokens)
        new_bounds[row + 1] = tokens
    return new_bounds, new_spans[: tokens + 1], new_text[: new_spans[tokens]]
