"""The compiled tokeniser."""

import re
import unicodedata
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from streamnb.text.normal_form import normalised
from streamnb.text.tokens import tokenise
from tests.model.streams import quick
from tests.support import Stream


def tokens_of(texts, **options):
    column = tokenise(texts, **options)
    return [column.spell(np.arange(*row)) for row in pairwise(column.bounds)]


def runs(text):
    """Each character with the kind of its run. A mark belongs to the character before it."""
    kind = None
    for character in text:
        category, name = unicodedata.category(character)[0], unicodedata.name(character, "")
        if character in "😀©":
            kind = "emoji"
        elif category not in "LNM":
            kind = None
        elif re.search("CJK|HIRAGANA|KATAKANA|THAI", name):
            kind = "unspaced"
        elif category != "M":
            kind = "spaced"
        elif kind == "emoji":
            kind = None
        yield kind, character


def reference(text, ngrams):
    visible = re.sub("[\u00ad\u200b\ufe0f]", "", text)
    folded = unicodedata.normalize("NFKD", visible.replace("ı", "i")).casefold()
    words = []
    for found, characters in groupby(runs(unicodedata.normalize("NFC", folded)), itemgetter(0)):
        run = "".join(character for _, character in characters)
        if found == "emoji":
            words += run
        elif found == "unspaced" and len(run) > 1:
            words += map("".join, pairwise(run))
        elif found:
            words.append(run)
    syllables = [p for word in words for p in re.findall("(?=([가-힣]{2}))", word) if p != word]
    return words + syllables + (list(map(" ".join, pairwise(words))) if ngrams == 2 else [])


LETTERS = "aZ9 _-'\n\0éßıﬁＡ①㎯яकि한국\u1112\u1161好慢𠀀のカｶﾞก้😀©\u0301\u0316\u00ad\u200b\ufe0f"


@quick(300)
@given(st.lists(st.text(LETTERS, max_size=12)), st.integers(1, 2))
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
        ("… → €", {}, []),
        ("love ❤\ufe0f you ❤all", {}, ["love", "❤", "you", "❤", "all"]),
        ("so 😡😡", {"ngrams": 2}, ["so", "😡", "so 😡", "😡", "😡 😡"]),
        ("Brand™ ‼", {}, ["brand", "™", "‼"]),
        ("🇹🇷🇰🇷🇫", {}, ["🇹🇷", "🇰🇷", "🇫"]),
        ("a1\ufe0f\u20e32\u20e3#\u20e3b", {}, ["a", "1\u20e3", "2\u20e3", "#\u20e3", "b"]),
        ("a\u200d😀\u200db 😀\u200d", {}, ["a", "😀", "b", "😀"]),
        ("a🏽", {}, ["a", "🏽"]),
        ("a©" * 20, {}, ["a", "©"] * 20),
        ("İı Ii", {"case_sensitive": True}, ["İı", "Ii"]),
        ("ـــ َ", {}, []),
        ("ﷺ" * 3, {}, ["صلي", *["الله", "عليه", "وسلمصلي"] * 2, "الله", "عليه", "وسلم"]),
        ("돈 환불 환불을", {}, ["돈", "환불", "환불을", "환불", "불을"]),
        ("3개월", {}, ["3개월", "개월"]),
        ("환불을 원해", {"ngrams": 2}, ["환불을", "원해", "환불을 원해", "환불", "불을"]),
        ("don´t", {}, ["don", "t"]),
    ],
    ids=ascii,
)
def test_examples(text, options, expected):
    assert tokens_of([text], **options) == [expected]


SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")


@pytest.mark.parametrize(
    "spellings",
    [
        ["👍", "👍🏽", "👍\ufe0f", "👍\U000e0061"],
        ["❤", "❤\ufe0f", "❤\ufe0e"],
        ["👨\u200d👩\u200d👧"],
        ["🏳\u200d🌈", "🏳\ufe0f\u200d🌈"],
        ["🤷\u200d♀", "🤷🏿\u200d♀\ufe0f"],
        [SCOTLAND],
        ["indirim", "İNDİRİM", "I\u0307ndirim", "i\u0307ndirim"],
        ["işik", "ışık", "IŞIK", "Işık"],
        ["café", "CAFE\u00ad\u0301"],
        ["مبروك", "مبـــروك", "مَبْرُوك", "مبروک", "ﻣﺒﺮﻭﻙ"],
        ["ميخواهم", "می\u200cخواهم", "مىخواهم"],
        ["احمد", "أحمد", "ا\u0654حمد", "ٱحمد"],
        ["جايزه", "جائزة", "جایزه"],
        ["145", "١٤٥", "۱۴۵", "१४५"],
        ["환불", unicodedata.normalize("NFD", "환불")],
    ],
    ids=lambda spellings: ascii(spellings[0]),
)
def test_what_reads_the_same_is_one_token(spellings):
    assert tokens_of(spellings) == [spellings[:1]] * len(spellings)


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_no_invisible_character_splits_a_word(case_sensitive):
    some = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE1000)]))
    texts = [f"bo{hidden}nus 很{hidden}好" for hidden in regex.findall(r"\p{DI}", some)]
    assert len(texts) > 4000
    assert tokens_of(texts, case_sensitive=case_sensitive) == [["bonus", "很好"]] * len(texts)


@pytest.mark.parametrize("marks", ["\u0315\u0301", "\u0315\u200b\u0301", "\u0f73", "\uff9e\u0301"])
def test_marks_past_thirty_are_dropped_so_that_normalising_stays_linear(marks):
    assert tokens_of(["a" + marks * 5000 + "b"]) == tokens_of(["a" + marks * 30 + "b"])


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_ascii_splits_the_same_alone_and_beside_other_text(case_sensitive):
    texts = [f"{chr(code)}Ab{chr(code)}9{chr(code)}" for code in range(128)]
    beside = tokens_of([text + " €" for text in texts], case_sensitive=case_sensitive)
    assert tokens_of(texts, case_sensitive=case_sensitive) == beside


@pytest.mark.parametrize("length", [7, 8, 23, 24, 31, 32, 33, 1000])
def test_long_tokens_that_differ_only_at_the_end_stay_apart(length):
    stream = Stream({"t": "text"})
    stream.feed([{"t": "x" * (length - 1) + end, "label": end} for end in "ab"])
    predictions = stream.feed([{"t": "x" * (length - 1) + end} for end in "abc"])
    assert [(p["prediction"], p["evidence"]) for p in predictions] == [("a", 1), ("b", 1), ("a", 0)]


def test_endless_combining_marks_are_broken_into_runs_that_normalise_quickly():
    folded = normalised("a" + "\u0315\u0301" * 5000, case_sensitive=False)
    assert max(map(len, folded.split("\u034f"))) <= 31


def test_half_a_surrogate_pair_costs_only_that_character():
    stream = Stream({"t": "category"})
    stream.feed([rb'{"t": "cut \ud83d", "x": "\udc00\\ud83d", "label": "\ud83d\ude00"}'])
    prediction = stream.predict({"t": "cut \ufffd"})
    assert (prediction["prediction"], prediction["evidence"]) == ("😀", 1)
