"""A model that 0.2.0 stored decides as well as it did, at once and while it goes on learning."""

import json
from pathlib import Path

import pytest

from streamnb import Classifier
from tests.state.old_decision import CASES, accuracies

FOLDER = Path(__file__).parent / "format-2/decision"


@pytest.mark.parametrize("case", CASES)
def test_it_stays_within_a_point_of_the_release(case):
    released = json.loads((FOLDER / "expected.json").read_text())[case]
    first, *later = accuracies(Classifier.load(FOLDER / f"{case}.snapshot"))
    assert first == pytest.approx(released[0], abs=0.01)
    assert min(later) >= min(released) - 0.01
    assert later[-1] >= released[-1] - 0.01
