"""Lessons of format 1. They have no receipts, as every example was counted whole."""

import numpy as np

from streamnb.columns import Tokens
from streamnb.compiled.arrays import NONE, State
from streamnb.model.batch import UNSTAMPED
from streamnb.state.format_2.quality import highest_confidences
from streamnb.text.format_1 import respell_column


def migrate_lesson(parts: list[State]) -> list[State]:
    """A part that only held or freed a place for a class has no meaning today."""
    return [_part(part) for part in parts if len(part.get("weights", ()))]


def _part(old: State) -> State:
    weights, predicted = old["weights"], old["verdicts"]["predicted"]
    return {
        "labels": old["labels"],
        "classes": old["classes"],
        "weights": weights,
        "times": old["times"],
        "half_life": None,
        "stamps": np.where(weights > 0, UNSTAMPED, old["times"]),
        "serials": np.zeros(len(weights), np.int64),
        "features": {name: _feature(stored) for name, stored in old["features"].items()},
        "chosen": [*old["labels"], None],
        "choices": predicted,
        "answered": predicted != NONE,
        "confidences": highest_confidences(old["verdicts"]["loss"], predicted == old["classes"]),
        "losses": old["verdicts"]["loss"],
    }


def _feature(stored: State) -> State:
    definition = stored["definition"]
    if definition["type"] != "text":
        return stored
    tokens = Tokens._make(stored[field] for field in Tokens._fields)
    return stored | respell_column(tokens, definition["case_sensitive"])._asdict()
