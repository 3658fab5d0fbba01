"""A lesson: what one transaction taught, in a form that any worker can learn without scoring."""

from dataclasses import dataclass

import msgspec
import numpy as np

from streamnb.model.batch import Batch, Column, Flags, Numbers, Tokens
from streamnb.model.classes import fold
from streamnb.model.family import State
from streamnb.model.model import Model, Verdicts
from streamnb.model.ranking import NONE
from streamnb.model.settings import definition
from streamnb.state.container import pack, unpack
from streamnb.state.ledger import Ledger, Position

_MAGIC = b"SNBL"
_COLUMNS: dict[str, type[Column]] = {"number": Numbers, "binary": Flags, "bits": Flags}


class Progress(msgspec.Struct):
    positions: dict[str, Position]
    joined: dict[str, tuple[int, int]]

    def note_in(self, ledger: Ledger) -> None:
        ledger.positions |= self.positions
        for source, (start, stop) in self.joined.items():
            ledger.cover(source, start, stop)


@dataclass
class Lesson:
    era: int
    progress: Progress
    parts: list[State]

    def encode(self) -> bytes:
        progress = msgspec.to_builtins(self.progress)
        return b"".join(pack(_MAGIC, {"era": self.era, "progress": progress, "parts": self.parts}))

    @staticmethod
    def decode(data: bytes) -> "Lesson":
        contents = unpack(_MAGIC, data)
        progress = msgspec.convert(contents["progress"], Progress)
        return Lesson(contents["era"], progress, contents["parts"])

    def teach(self, model: Model, ledger: Ledger) -> None:
        for part in self.parts:
            if "released" in part:
                release(model, part["released"])
            else:
                # What a worker took back before it heard of a reset, the model may no longer hold.
                _replay(model, part, retractions=self.era == ledger.era)
        self.progress.note_in(ledger)

    def settle_spellings(self, model: Model, ledger: Ledger) -> None:
        """Two workers may first meet a class in two spellings. The first in the log holds."""
        classes = model.bayes.classes
        for label in (label for part in self.parts for label in part.get("labels", ())):
            key = fold(label, classes.case_sensitive)
            if key not in ledger.named:
                ledger.named.add(key)
                classes.labels[classes.register(label)] = label


def parts_of(model: Model, batch: Batch, verdicts: Verdicts) -> list[State]:
    """The part of a lesson for a batch that `model` has processed; none if it had no labels."""
    slots = np.setdiff1d(np.concatenate([batch.classes, verdicts.predicted]), [NONE])
    if len(slots) == 0:
        return []
    taught = batch.take(np.flatnonzero(batch.weights))
    predicted = np.where(verdicts.predicted == NONE, NONE, slots.searchsorted(verdicts.predicted))
    part = {
        "labels": [model.bayes.classes.labels[slot] for slot in slots],
        "classes": slots.searchsorted(taught.classes),
        "weights": taught.weights,
        "times": taught.times,
        "verdicts": verdicts._replace(predicted=predicted)._asdict(),
        "features": {
            name: {"definition": definition(model.settings.features[name]), **column._asdict()}
            for name, column in taught.columns.items()
        },
    }
    return [part]


def release(model: Model, labels: list[str]) -> list[State]:
    """Free the classes of labels that found no event. Returns the part of a lesson that says so."""
    for label in labels:
        model.bayes.classes.release(label)
    return [{"released": labels}] if labels else []


def _replay(model: Model, part: State, retractions: bool) -> None:
    slots = np.array([*map(model.bayes.classes.register, part["labels"]), NONE])
    features, columns = model.settings.features, {}
    for name, arrays in part["features"].items():
        if name in features and arrays["definition"] == definition(features[name]):
            kind = _COLUMNS.get(features[name].type, Tokens)
            columns[name] = kind._make(arrays[field] for field in kind._fields)
    weights, verdicts = part["weights"], Verdicts(**part["verdicts"])
    unscored = np.zeros(len(weights), np.bool_)
    batch = Batch(columns, unscored, slots[part["classes"]], weights, part["times"])
    verdicts = verdicts._replace(predicted=slots[verdicts.predicted])
    if not retractions:
        rows = np.flatnonzero(weights > 0)
        batch, verdicts = batch.take(rows), Verdicts._make(array[rows] for array in verdicts)
    model.replay(batch, verdicts)
