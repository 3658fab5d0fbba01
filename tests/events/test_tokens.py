"""The compiled tokeniser."""

import unicodedata
from itertools import groupby, pairwise
from operator import itemgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamnb.events.tokens import tokenise
from streamnb.model.classes import fold
from tests.model.streams import quick
from tests.support import Stream


def tokens_of(texts, **options):
    column = tokenise(texts, **options)
    return [list(map(column.token, range(*row))) for row in pairwise(column.bounds)]


def runs(text):
    """Each character with the kind of its run. A mark belongs to the character before it."""
    kind = None
    for character in text:
        category, name = unicodedata.category(character)[0], unicodedata.name(character, "")
        if category not in "LNM":
            kind = None
        elif name.startswith(("CJK", "HIRAGANA", "KATAKANA", "THAI")):
            kind = "unspaced"
        elif category != "M":
            kind = "spaced"
        yield kind, character


def reference(text, ngrams):
    words, folded = [], unicodedata.normalize("NFKC", text).casefold()
    for found, characters in groupby(runs(folded), itemgetter(0)):
        run = "".join(character for _, character in characters)
        if found == "unspaced" and len(run) > 1:
            words += map("".join, pairwise(run))
        elif found:
            words.append(run)
    return words + (list(map(" ".join, pairwise(words))) if ngrams == 2 else [])


@quick(150)
@given(st.lists(st.text("aZ9 _-'\n\0éßİﬁＡ①яकि한好慢𠀀のカｶก้😀", max_size=12)), st.integers(1, 2))
def test_it_equals_the_reference(texts, ngrams):
    expected = [sorted(reference(text, ngrams)) for text in texts]
    assert list(map(sorted, tokens_of(texts, ngrams=ngrams))) == expected


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("I won't pay_£20!", {}, ["i", "won", "t", "pay", "20"]),
        ("Straße ＡＢＣ", {}, ["strasse", "abc"]),
        ("cafe\u0301 café", {}, ["café", "café"]),
        ("किताब", {}, ["किताब"]),
        ("iPhone很好用，好", {}, ["iphone", "很好", "好用", "好"]),
        ("Apple Éclair", {"case_sensitive": True}, ["Apple", "Éclair"]),
        ("not, good", {"ngrams": 2}, ["not", "good", "not good"]),
        ("... 😀", {}, []),
        ("love ❤\ufe0f you ❤\ufe0fall", {}, ["love", "you", "all"]),
        ("don´t", {}, ["don", "t"]),
    ],
    ids=ascii,
)
def test_examples(text, options, expected):
    assert tokens_of([text], **options) == [expected]


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_ascii_splits_the_same_alone_and_beside_other_text(case_sensitive):
    texts = [f"{chr(code)}Ab{chr(code)}9{chr(code)}" for code in range(128)]
    beside = tokens_of([text + " 😀" for text in texts], case_sensitive=case_sensitive)
    assert tokens_of(texts, case_sensitive=case_sensitive) == beside


@pytest.mark.parametrize("length", [7, 8, 23, 24, 31, 32, 33, 1000])
def test_long_tokens_that_differ_only_at_the_end_stay_apart(length):
    stream = Stream({"t": "text"})
    stream.feed([{"t": "x" * (length - 1) + end, "label": end} for end in "ab"])
    predictions = stream.feed([{"t": "x" * (length - 1) + end} for end in "abc"])
    assert [(p["prediction"], p["evidence"]) for p in predictions] == [("a", 1), ("b", 1), ("a", 0)]


def test_endless_combining_marks_are_broken_into_runs_that_normalise_quickly():
    folded = fold("a" + "\u0315\u0301" * 5000, case_sensitive=False)
    assert max(map(len, folded.split("\u034f"))) <= 31


def test_half_a_surrogate_pair_costs_only_that_character():
    stream = Stream({"t": "category"})
    stream.feed([rb'{"t": "cut \ud83d", "x": "\udc00\\ud83d", "label": "\ud83d\ude00"}'])
    prediction = stream.predict({"t": "cut \ufffd"})
    assert (prediction["prediction"], prediction["evidence"]) == ("😀", 1)
