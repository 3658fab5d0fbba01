"""One spelling for a word with and without its accents, and with look-alike letters in it."""

import unicodedata
from functools import cache

import regex

from streamnb.columns import Tokens
from streamnb.text.characters import Alphabet
from streamnb.text.spelling import replace_characters

# Other marks are no accents: they are the vowels of Hindi and Thai, or make a ga of a ka.
_ACCENT = regex.compile(
    r"[\p{Mn}&&[\p{Script=Inherited}\p{Script=Hebrew}]--\p{Block=Hiragana}]", regex.VERSION1
)
_LATIN = regex.compile(r"\p{Script=Latin}")


def folded(tokens: Tokens) -> Tokens:
    """The same entries, folded letter by letter. A column of ASCII is returned itself."""
    if tokens.text.tobytes().isascii():
        return tokens
    spans, text, _ = replace_characters(tokens.spans, tokens.text, _alphabet())
    return tokens._replace(spans=spans, text=text)


@cache
def _alphabet() -> Alphabet:
    return Alphabet(_folded_character)


def _folded_character(character: str) -> str:
    bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", character)))
    return "".join(map(_in_ascii, bare))


def _in_ascii(letter: str) -> str:
    """What is typed for a Latin letter such as ø or æ, or what another letter can pass for."""
    if letter.isascii() or not letter.isalpha():
        return letter
    import disarm  # here, so that ASCII does not wait for it

    typed = disarm.transliterate(letter) if _LATIN.match(letter) else ""
    # Tokens have lost their case, and it may be only the capital that passes for another letter.
    alike = map(disarm.normalize_confusables, (letter, letter.upper()))
    for spelling in (typed, *alike):
        if spelling.isascii() and spelling.isalnum():
            return spelling if letter.isupper() else spelling.lower()
    return letter
