"""Events unlike the labelled ones are told by their familiarity."""

import csv
from pathlib import Path

from tests.datasets import clinc150
from tests.vectors.protocols import TEXT, withheld_as_unfamiliar

REPORT = Path(__file__).parents[1] / "reports/out-of-scope-confident"


def test_one_known_word_among_unknown_ones():
    taught, asked = (
        list(csv.DictReader((REPORT / name).read_text().splitlines()))
        for name in ("train.csv", "ask.csv")
    )
    usual, foreign = withheld_as_unfamiliar(TEXT, taught[:800], taught[800:], asked)
    assert usual <= 0.1
    assert foreign >= 0.95


def test_queries_that_are_out_of_scope():
    groups = map(clinc150, ["train", "test", "out_of_scope"])
    usual, foreign = withheld_as_unfamiliar(TEXT, *groups)
    assert usual <= 0.07
    assert foreign >= 0.78
