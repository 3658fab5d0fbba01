"""The rows of a sample that have both features and a label."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import Ints

Labels = dict[int, str]
"""By row."""


class Examples(NamedTuple):
    rows: Ints
    classes: Ints
    """For each of the rows, its index in `names`."""
    names: list[str]

    @staticmethod
    def of(labels: Labels) -> "Examples":
        numbers = {name: number for number, name in enumerate(dict.fromkeys(labels.values()))}
        rows = sorted(labels)
        classes = [numbers[labels[row]] for row in rows]
        return Examples(np.array(rows, np.int64), np.array(classes, np.int64), list(numbers))

    @property
    def labels(self) -> list[str]:
        return [self.names[number] for number in self.classes.tolist()]

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.classes, minlength=len(self.names))

    def crossed(self, values: Ints) -> tuple[Ints, Ints, Ints]:
        """Each value and class that occur together, and how often."""
        pairs, counts = np.unique(values * len(self.names) + self.classes, return_counts=True)
        return pairs // len(self.names), pairs % len(self.names), counts

    def take(self, places: Ints) -> "Examples":
        return Examples(self.rows[places], self.classes[places], self.names)
