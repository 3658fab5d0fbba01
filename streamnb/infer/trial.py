"""Where a field has several sensible readings, the model itself tries them on the sample."""

import random
from typing import NamedTuple

import numpy as np

from streamnb.events.decode import read_features
from streamnb.events.fields import Document
from streamnb.infer.choice import Choice, Options
from streamnb.infer.leaks import Labels
from streamnb.model.batch import Batch, Floats
from streamnb.model.calibration import gaps_of, losses_of
from streamnb.model.naive_bayes import NaiveBayes
from streamnb.model.settings import Settings

_LEAST_ROWS = 200
_MOST_CELLS = 1 << 20  # rows times classes
_STANDARD_ERRORS = 3
_LEAST_GAIN = 0.01  # as a share of the log loss


class _Marks(NamedTuple):
    losses: Floats
    """Each row's log loss, at the temperature that suits these scores best."""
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
        self._documents = [documents[row] for row in rows]
        self._classes = np.unique([labels[row] for row in rows], return_inverse=True)[1]

    def scores(self, features: dict[str, Options]) -> Floats:
        """(rows, classes) The log scores of a model with these features alone."""
        settings = Settings.model_validate({"features": features, "model": {}})
        bayes, n = NaiveBayes(settings), len(self._classes)
        for slot in range(self._classes.max() + 1):
            bayes.classes.register(str(slot))
        columns, _ = read_features(settings.features, self._documents, faults={})
        batch = Batch(columns, np.ones(n, np.bool_), self._classes, np.ones(n), np.full(n, np.nan))
        return bayes.process(batch).scores

    def marks(self, scores: Floats) -> _Marks:
        """The first tenth is left out: it says more about starting cold than about a type."""
        scores, classes = scores[len(scores) // 10 :], self._classes[len(scores) // 10 :]
        gaps = gaps_of(scores, np.arange(len(scores)))
        losses = np.nan_to_num(losses_of(gaps, classes)).astype(np.float64)
        best = losses[:, losses.sum(axis=0).argmin()]
        return _Marks(best, float((scores.argmax(axis=1) == classes).mean()))


def try_rivals(choices: dict[str, Choice], documents: list[Document], labels: Labels) -> None:
    """Give each feature the reading that clearly does best beside all the other features."""
    features = {name: c.options for name, c in choices.items() if c.options and c.used}
    contested = [name for name in features if choices[name].rivals]
    if len(labels) < _LEAST_ROWS or not contested:
        return
    trial = _Trial(documents, labels)
    total = trial.scores(features)
    marks = trial.marks(total)
    for name in contested:
        choice, own = choices[name], trial.scores({name: features[name]})
        # Log scores are sums, so one feature's share can be swapped without scoring the others.
        others, why = total - np.where(np.isfinite(own), own, 0), choice.why
        for description, options in choice.rivals.items():
            swapped = others + trial.scores({name: options})
            if (rival := trial.marks(swapped)).beats(marks):
                choice.options, total, marks = options, swapped, rival
                choice.why = f"{why}; on the sample, the best was: {description}"
