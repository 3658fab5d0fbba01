"""Forecasts: what was published for events, kept to be judged when their labels come."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Bools, Ints, Singles
from streamnb.model.batch import Scores
from streamnb.model.classes import Classes
from streamnb.model.decision.calibration import LOSS_CAP
from streamnb.pipeline.decisions import Choices


@cache
def layout(listed: int) -> np.dtype[Any]:
    """Of one stored forecast. A class is given by its digest, which any worker can read."""
    head = [("choice", "<u8"), ("answered", "?"), ("confidence", "<f4"), ("rest", "<f4")]
    return np.dtype([*head, ("classes", "<u8", (listed,)), ("logs", "<f4", (listed,))])


class Forecasts(NamedTuple):
    choices: Ints
    answered: Bools
    confidences: Singles
    rest: Singles
    """The log probability of each class that is not listed: an even share of what is left. NaN if
    no probabilities were given."""
    slots: Ints
    """(n, k) The listed classes, padded with NONE."""
    logs: Singles
    """(n, k) Their log probabilities."""

    @staticmethod
    def of(scores: Scores, choices: Choices, answered: Bools, rows: Ints) -> "Forecasts":
        rivals, shares = scores.rivals[rows], scores.probabilities[rows]
        with np.errstate(divide="ignore"):
            if len(scores.distributions):
                logs = scores.distributions[rows]
                slots = np.where(logs > -np.inf, np.arange(logs.shape[1]), NONE)
            else:
                slots, logs = scores.top[rows], np.log(shares).astype(np.float32)
            unlisted = rivals - slots.shape[1]
            left = np.where(unlisted > 0, np.maximum(1 - shares.sum(axis=1), 0), 0)
            rest = np.where(rivals > 1, np.log(left / np.maximum(unlisted, 1)), np.nan)
        chosen = choices.slots[rows], answered[rows], choices.confidences[rows]
        return Forecasts(*chosen, rest.astype(np.float32), slots, logs)

    def encode(self, classes: Classes) -> list[bytes]:
        records = np.empty(len(self.choices), layout(self.slots.shape[1]))
        records["choice"] = classes.digests(self.choices)
        records["answered"] = self.answered
        records["confidence"] = self.confidences
        records["rest"] = self.rest
        records["classes"] = classes.digests(self.slots)
        records["logs"] = self.logs
        stored, size = records.tobytes(), records.itemsize
        return [stored[start : start + size] for start in range(0, len(stored), size)]

    def losses(self, actual: Ints) -> Singles:
        """An alias may have merged several listed classes since."""
        own = np.where(self.slots == actual[:, None], self.logs, -np.inf)
        logs = np.logaddexp.reduce(own, axis=1, initial=-np.inf)
        logs = np.where(logs > -np.inf, logs, self.rest)
        losses = np.where(np.isnan(self.rest), np.nan, np.clip(-logs, 0, LOSS_CAP))
        return losses.astype(np.float32)

    def distributions(self, slots: int) -> Singles:
        """(n, slots) The log probabilities of the listed classes, and minus infinity."""
        logs = np.full((len(self.slots), slots + 1), -np.inf, np.float32)
        np.put_along_axis(logs, self.slots, self.logs, axis=1)
        return logs[:, :NONE]


def decode(stored: Sequence[bytes], classes: Classes) -> Iterator[tuple[list[int], Forecasts]]:
    """The forecasts in groups that list equally many classes, each with their indices."""
    by_size = defaultdict[int, list[int]](list)
    for index, forecast in enumerate(stored):
        by_size[len(forecast)].append(index)
    by_size.pop(0, None)  # a target that was added after the event has none
    for size, indices in by_size.items():
        records = np.frombuffer(b"".join(map(stored.__getitem__, indices)), _layout_of(size))
        chosen = classes.slots(records["choice"]), records["answered"], records["confidence"]
        listed = classes.slots(records["classes"]), records["logs"]
        yield indices, Forecasts(*chosen, records["rest"], *listed)


def answers(stored: Sequence[bytes], classes: Classes) -> Ints:
    """The class that each forecast named, or NONE."""
    slots = np.full(len(stored), NONE)
    for indices, made in decode(stored, classes):
        slots[indices] = np.where(made.answered, made.choices, NONE)
    return slots


def _layout_of(size: int) -> np.dtype[Any]:
    head = layout(0).itemsize
    return layout((size - head) // (layout(1).itemsize - head))
