"""Where a field has several sensible readings, the model itself tries them on the sample."""

import random
from typing import NamedTuple

import numpy as np

from streamnb.config import Config
from streamnb.events.fields import Document
from streamnb.infer.choice import Choice, Options
from streamnb.infer.leaks import Labels
from streamnb.model.arrays import Floats
from streamnb.pipeline.engine import Engine

_LABEL = "\0"  # a name that no field has
_LEAST_ROWS = 200
_MOST_CELLS = 1 << 20  # rows times classes
_STANDARD_ERRORS = 3
_LEAST_GAIN = 0.01  # as a share of the log loss


class _Marks(NamedTuple):
    losses: Floats
    """Each row's log loss."""
    accuracy: float

    def beats(self, other: "_Marks") -> bool:
        gains = other.losses - self.losses
        noise = _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        clear = gains.mean() > max(noise, _LEAST_GAIN * other.losses.mean())
        return bool(clear) and self.accuracy >= other.accuracy


class _Trial:
    """Test-then-train on the labelled rows, shuffled, since a file may be sorted by class."""

    def __init__(self, documents: list[Document], labels: Labels) -> None:
        rows = list(labels)
        random.Random(0).shuffle(rows)
        del rows[_MOST_CELLS // len(set(labels.values())) :]
        self._events = [documents[row] | {_LABEL: labels[row]} for row in rows]

    def marks(self, features: dict[str, Options]) -> _Marks:
        """The first tenth is left out: it says more about starting cold than about a type."""
        names = {"label": _LABEL, "id": _LABEL}
        config = Config.model_validate({"name": "trial", "features": features, "events": names})
        engine = Engine(config, test=True)
        judged = engine.process(engine.read(self._events)).judged
        losses, right = np.zeros((2, len(self._events)))
        losses[judged.rows] = np.nan_to_num(judged.verdicts.losses)
        right[judged.rows] = judged.verdicts.choices == judged.verdicts.actual
        warm = len(losses) // 10
        return _Marks(losses[warm:], float(right[warm:].mean()))


def try_rivals(choices: dict[str, Choice], documents: list[Document], labels: Labels) -> None:
    """Give each feature the reading that clearly does best beside all the other features."""
    features = {name: c.options for name, c in choices.items() if c.options and c.used}
    contested = [name for name in features if choices[name].rivals]
    if len(labels) < _LEAST_ROWS or not contested:
        return
    trial = _Trial(documents, labels)
    marks = trial.marks(features)
    for name in contested:
        choice, why = choices[name], choices[name].why
        for description, options in choice.rivals.items():
            if (rival := trial.marks(features | {name: options})).beats(marks):
                choice.options = features[name] = options
                choice.why, marks = f"{why}; on the sample, the best was: {description}", rival
