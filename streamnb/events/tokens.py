"""The tokeniser: all the texts of a batch in one compiled pass over their UTF-8."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from streamnb.jit import inlined, kernel
from streamnb.model.batch import Bytes, Ints, Tokens, bounds_of
from streamnb.model.classes import fold

_GAP, _SPACED, _UNSPACED, _MARK = range(4)
_LOWER_CASE = 0x20  # the bit that ASCII's small letters have, as do its digits
_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),  # ideographic iteration marks and zero
    (0x3040, 0x30FF),  # Hiragana, Katakana
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)

# The kind of each code point. Filling all of it would take a second, so it is done on first sight.
_kinds = np.zeros(0x110000, np.uint8)
_seen: set[str] = set()


def _classify(characters: Iterable[str]) -> None:
    for character in set(characters) - _seen:
        code, category = ord(character), unicodedata.category(character)[0]
        if category in "LNM":
            unspaced = any(first <= code <= last for first, last in _UNSPACED_SCRIPTS)
            _kinds[code] = _UNSPACED if unspaced else _MARK if category == "M" else _SPACED
        _seen.add(character)


_classify(map(chr, range(128)))


def pack(pieces: Sequence[bytes]) -> tuple[Ints, Bytes]:
    """The bounds of the pieces, and their bytes end to end."""
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
    return bounds_of(lengths), np.frombuffer(bytearray().join(pieces), np.uint8)


def tokenise(texts: Sequence[str], case_sensitive: bool = False, ngrams: int = 1) -> Tokens:
    def normal(text: str) -> str:
        text = fold(text, case_sensitive)
        if not _seen.issuperset(text):
            _classify(text)
        return text

    starts, source = pack([(t if t.isascii() else normal(t)).encode() for t in texts])
    bounds, spans, text = _split(source, starts, _kinds, 0 if case_sensitive else _LOWER_CASE)
    if ngrams == 2:
        bounds, spans, text = _with_pairs(bounds, spans, text)
    return Tokens(bounds, spans, text, np.ones(len(spans) - 1))


@inlined
def copy(source: Bytes, start: int, stop: int, target: Bytes, to: int) -> int:
    """Returns where the copy ends."""
    for k in range(stop - start):  # an unsigned index spares the check for a negative one
        target[np.uint64(to + k)] = source[np.uint64(start + k)]
    return to + stop - start


@inlined
def _character(source: Bytes, place: int) -> tuple[int, int]:
    """The code point at a place in valid UTF-8, and the place after it."""
    lead = int(source[place])
    if lead < 0x80:
        return lead, place + 1
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> length)
    for following in range(place + 1, place + length):
        code = code << 6 | (int(source[following]) & 0x3F)
    return code, place + length


@inlined
def _is_ascii(source: Bytes, start: int, stop: int) -> bool:
    bits = 0
    for place in range(start, stop):
        bits |= source[np.uint64(place)]
    return bits < 0x80


@kernel
def _split(source: Bytes, starts: Ints, kinds: Bytes, case: int) -> tuple[Ints, Ints, Bytes]:
    """`case` is set in each byte of an ASCII row's tokens. Other rows come folded."""
    bounds = np.zeros(len(starts), np.int64)
    spans = np.empty(len(source) // 2 + len(starts), np.int64)
    text = np.empty(2 * len(source), np.uint8)
    spans[0] = tokens = 0

    def emit(start: int, stop: int, token: int) -> int:
        spans[token + 1] = copy(source, start, stop, text, spans[token])
        return token + 1

    def split_ascii(start: int, end: int, token: int) -> int:
        """With no branch, since the CPU cannot guess where a word ends."""
        size, before = spans[token], _GAP
        for place in range(start, end):
            byte = source[np.uint64(place)]
            kind = int(kinds[byte])  # _GAP is 0, and _SPACED is 1
            text[np.uint64(size)] = byte | case
            size, token, before = size + kind, token + (kind > before), kind
            spans[np.uint64(token)] = size
        return token

    def split_any(place: int, end: int, token: int) -> int:
        # The run's kind and start, the start of its last character, and whether it gave a pair.
        run, start, last, paired = _GAP, place, place, False
        while place < end:
            code, after = _character(source, place)
            kind = int(kinds[code])
            if kind == _MARK:  # it goes with the character before it, be that an emoji
                kind = run
            if kind != run:
                if run and not paired:
                    token = emit(start, place, token)
                run, start, paired = kind, place, False
            elif kind == _UNSPACED:
                token, paired = emit(last, after, token), True
            last, place = place, after
        return emit(start, end, token) if run and not paired else token

    for row in range(len(starts) - 1):
        if _is_ascii(source, starts[row], starts[row + 1]):
            tokens = split_ascii(starts[row], starts[row + 1], tokens)
        else:
            tokens = split_any(starts[row], starts[row + 1], tokens)
        bounds[row + 1] = tokens
    return bounds, spans[: tokens + 1], text[: spans[tokens]]


@kernel
def _with_pairs(bounds: Ints, spans: Ints, text: Bytes) -> tuple[Ints, Ints, Bytes]:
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
                new_text[end] = 0x20
                tokens += 1
                new_spans[tokens] = end = write(token, end + 1)
        new_bounds[row + 1] = tokens
    return new_bounds, new_spans[: tokens + 1], new_text[:end]
