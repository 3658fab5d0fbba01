"""Format 1's tokens in today's spelling."""

from itertools import pairwise

import numpy as np
import pytest

from streamnb.columns import Tokens
from streamnb.compiled.ragged import Ragged
from streamnb.state.format_1.tokens import respell_table
from streamnb.text.format_1 import respell_column, tokenise_as_format_1
from streamnb.text.tokens import tokenise

DOTTED = "i\u0307yi"  # what format 1 made of "İyi"
TOO_LONG = "ı" * 17


def rows_of(column):
    return [column.spell(np.arange(*row)) for row in pairwise(column.bounds)]


def key_of(token):
    stored = token.encode()
    if len(stored) > 32:
        stored = stored[:23] + b"\xfe" + b"any hash"
    return np.frombuffer(stored.ljust(32, b"\xff"), "<u8")


def table_of(rows, epoch=0, residues=()):
    """Each row is a token, its counts in two classes, its support and its epoch."""
    support = np.array([row[2] for row in rows], np.int64)
    return {
        "keys": np.array([key_of(row[0]) for row in rows], np.uint64).reshape(-1, 4),
        "counts": np.array([row[1] for row in rows], np.float64).reshape(-1, 2),
        "residues": np.array(residues, np.float64).reshape(-1, 2),
        "support": support,
        "epochs": np.array([row[3] for row in rows], np.int64),
        "totals": np.arange(8.0).reshape(2, 4),
        "tally": np.array([len(rows), np.count_nonzero(support), epoch, bool(residues)]),
    }


def assert_becomes(stored, expected, case_sensitive=False):
    before = {name: array.copy() for name, array in stored.items()}
    respelled = respell_table(stored, case_sensitive)
    assert respelled.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(respelled[name], expected[name], name, strict=True)
        np.testing.assert_array_equal(stored[name], before[name], name)


def test_equal_tokens_merge_in_the_place_of_the_oldest():
    stored = [
        (DOTTED, [1, 0], 1, 0),
        ("gone", [0, 0], 0, 0),
        ("iyi", [2, 3], 5, 0),
        ("یک ۱۲", [0, 1], 1, 0),
        ("ıyı", [0, 0], 0, 0),
        ("يك 12", [4, 0], 4, 0),
    ]
    merged = [("iyi", [3, 3], 6, 0), ("gone", [0, 0], 0, 0), ("يك 12", [4, 1], 5, 0)]
    assert_becomes(table_of(stored), table_of(merged))


@pytest.mark.parametrize("order", [1, -1])
def test_rows_merge_in_the_units_of_the_later_epoch(order):
    stored = [(DOTTED, [2.0**129, 0], 1, 1), ("iyi", [1, 1], 2, 2)][::order]
    assert_becomes(table_of(stored, epoch=3), table_of([("iyi", [3, 1], 3, 2)], epoch=3))


@pytest.mark.parametrize(("residues", "left"), [([], [1, 0]), ([2, 0, 0, 1e-20], [3, 1e-20])])
def test_merging_loses_nothing_to_rounding(residues, left):
    stored = table_of([(DOTTED, [1e20, 0], 1, 0), ("iyi", [1, 1], 2, 0)], residues=residues)
    assert_becomes(stored, table_of([("iyi", [1e20, 1], 3, 0)], residues=left))


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("plain words", "plain words"),
        ("ı" * 16, "i" * 16),
        ("مَبْرُوك", "مبروك"),
        ("1\ufe0f\u20e3", "1\u20e3"),
        ("환불을", "환불을"),
        ("ـــ", "ـــ"),
        ("ـــ ılık", "ـــ ilik"),
        (TOO_LONG, TOO_LONG),
    ],
    ids=ascii,
)
def test_tables_and_lessons_respell_alike(stored, expected):
    assert_becomes(table_of([(stored, [1, 2], 3, 0)]), table_of([(expected, [1, 2], 3, 0)]))
    column = Tokens(np.array([0, 0, 2]), *Ragged.of([stored.encode(), b"x"]), np.array([2.0, 1.0]))
    respelled = respell_column(column, case_sensitive=False)
    assert rows_of(respelled) == [[], [expected, "x"]]
    assert respelled.counts.tolist() == [2, 1]


def test_case_is_kept_where_it_was():
    stored = table_of([("İı", [1, 0], 1, 0), ("Aک", [0, 1], 1, 0)])
    assert_becomes(stored, table_of([("İı", [1, 0], 1, 0), ("Aك", [0, 1], 1, 0)]), True)


def test_an_empty_table():
    assert_becomes(table_of([]), table_of([]))


@pytest.mark.parametrize(
    ("text", "ngrams", "expected"),
    [
        ("Plain text", 2, ["plain", "text", "plain text"]),
        ("bo\u00adnus", 1, ["bo", "nus"]),
        ("İYİ 👍 ılık", 2, ["iyi", "ilik", "iyi ilik"]),
        ("می\u200cخواهم ـــ", 1, ["مي", "خواهم", "ـــ"]),
        ("환불을 很好用", 1, ["환불을", "很好", "好用"]),
        ("Brand™", 1, ["brandtm"]),
        (TOO_LONG, 1, [TOO_LONG]),
        ("", 2, []),
    ],
    ids=ascii,
)
def test_a_held_text_splits_as_it_did_when_it_was_learned(text, ngrams, expected):
    assert rows_of(tokenise_as_format_1([text], False, ngrams)) == [expected]


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_new_text_finds_the_respelled_tokens(case_sensitive):
    texts = ["İNDİRİM fırsatı", "کتاب مَبْرُوك أحمد ۱۲۳", "Straße ΐ ǰ 1\ufe0f\u20e3"]
    stored = tokenise_as_format_1(texts, case_sensitive, 2)
    assert rows_of(stored) == rows_of(tokenise(texts, case_sensitive, 2))
