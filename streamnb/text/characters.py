"""What each character is to the tokeniser, and how it is spelled in a token."""

import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
import regex

from streamnb.text.utf8 import CODE_POINTS

# The kinds of character. The first two are 0 and 1, so that words can be split without a branch.
GAP = 0
SPACED = 1  # a letter or digit of a script that has spaces between its words
UNSPACED = 2
MARK = 3
PICTOGRAPH = 4
REGION = 5  # two of these letters make a country's flag
SKIN_TONE = 6
KEYCAP = 7
JOINER = 8  # it makes one emoji of two
TAG = 9  # these follow a black flag to name a part of a country

_EMOJI_PARTS = regex.compile(
    r"(\p{Extended_Pictographic})|(\p{Regional_Indicator})|(\p{Emoji_Modifier})"
    r"|(\N{COMBINING ENCLOSING KEYCAP})|(\N{ZERO WIDTH JOINER})"
    r"|([\p{Emoji_Component}&&\p{Block=Tags}])",
    regex.VERSION1,
)
"""A group for each kind from PICTOGRAPH on."""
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
_DROPPED = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\N{ARABIC TATWEEL}[\p{Script_Extensions=Arabic}&&\p{Mn}]]",
    regex.VERSION1,
)
_MAY_COMPOSE = regex.compile(r"\p{NFC_Quick_Check=Maybe}")
_DOTTED_I = regex.compile("i\N{COMBINING DOT ABOVE}+")
# Keyboards differ in which of these they give, and no Unicode property relates them.
_ARABIC_FORMS = str.maketrans(
    {
        "\N{ARABIC LETTER KEHEH}": "\N{ARABIC LETTER KAF}",
        "\N{ARABIC LETTER FARSI YEH}": "\N{ARABIC LETTER YEH}",
        "\N{ARABIC LETTER ALEF MAKSURA}": "\N{ARABIC LETTER YEH}",
        "\N{ARABIC LETTER ALEF WASLA}": "\N{ARABIC LETTER ALEF}",
        "\N{ARABIC LETTER TEH MARBUTA}": "\N{ARABIC LETTER HEH}",
        "\N{ARABIC LETTER TEH MARBUTA GOAL}": "\N{ARABIC LETTER HEH}",
        "\N{ARABIC LETTER HEH GOAL}": "\N{ARABIC LETTER HEH}",
        "\N{ARABIC LETTER AE}": "\N{ARABIC LETTER HEH}",
    }
)

_ENTRY = np.dtype(
    [
        ("start", np.int32),  # where its spelling lies in `Alphabet.spellings`; 0 until it is met
        ("size", np.uint8),
        ("first_class", np.uint8),  # the combining classes at the two ends of its spelling
        ("last_class", np.uint8),
        ("may_compose", np.bool_),  # with the character before it
    ]
)


def kind_in_word(character: str) -> int:
    """GAP, SPACED, UNSPACED or MARK."""
    category = unicodedata.category(character)[0]
    if category not in "LNM":
        return GAP
    if any(first <= ord(character) <= last for first, last in _UNSPACED_SCRIPTS):
        return UNSPACED
    return MARK if category == "M" else SPACED


def _kind(character: str) -> int:
    part = _EMOJI_PARTS.match(character)
    if part and part.lastindex:
        return PICTOGRAPH + part.lastindex - 1
    return kind_in_word(character)


def composed(text: str, case_sensitive: bool) -> str:
    """Letters joined with their marks.

    I is the capital of i in English, but of ı in Turkish, where i has İ. So without case, all four
    have to be one letter.
    """
    if not case_sensitive:
        text = _DOTTED_I.sub("i", text.replace("ı", "i"))
    return unicodedata.normalize("NFC", text)


def _spelling(character: str, case_sensitive: bool) -> str:
    if _EMOJI_PARTS.match(character):  # normalising would make letters of some, such as ™
        return character
    text = unicodedata.normalize("NFKD", character)
    if not case_sensitive:
        text = unicodedata.normalize("NFKD", text.casefold())
    text = _DROPPED.sub("", text).translate(_ARABIC_FORMS)
    text = "".join(str(unicodedata.decimal(part, part)) for part in text)
    return composed(text, case_sensitive)


class Alphabet:
    """Tables by code point. Filling them would take seconds, so each is entered on first sight."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        self._spell = spell
        self.kinds = np.zeros(CODE_POINTS, np.uint8)
        self.entries = np.zeros(CODE_POINTS, _ENTRY)
        self.spellings = np.zeros(5 * CODE_POINTS, np.uint8)  # all of them take 4.4 MB
        self._used = 1
        self._lock = threading.Lock()
        self.meet(range(128))

    def meet(self, codes: Iterable[int]) -> None:
        with self._lock:
            for code in codes:
                if not self.entries["start"][code]:
                    self._enter(chr(code))

    def _enter(self, character: str) -> None:
        spelling = self._spell(character)
        for each in {character, *spelling}:
            self.kinds[ord(each)] = _kind(each)
        start, encoded = self._used, spelling.encode()
        self._used += len(encoded)
        self.spellings[start : self._used] = list(encoded)
        classes = [unicodedata.combining(each) for each in spelling] or [0]
        may_compose = bool(_MAY_COMPOSE.search(spelling))
        self.entries[ord(character)] = 0, len(encoded), classes[0], classes[-1], may_compose
        self.entries["start"][ord(character)] = start  # last, since other threads may be reading


@cache
def alphabet_of(case_sensitive: bool) -> Alphabet:
    return Alphabet(partial(_spelling, case_sensitive=case_sensitive))
