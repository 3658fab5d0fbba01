"""Whether the labels come in the runs that sorting leaves."""

import numpy as np

from streamnb.compiled.arrays import NONE, Ints

_ENOUGH_CHANGES = 20


class Runs:
    """A run is a stretch of one label."""

    def __init__(self) -> None:
        self._previous = self._current = NONE
        self._successors: dict[int, int] = {}
        self._changes = 0
        self._cyclic = 0  # changes to a third class, and to the same one as the last time

    def add(self, labels: Ints) -> None:
        for label in labels[np.diff(labels, prepend=self._current) != 0].tolist():
            if self._current != NONE:
                self._changes += 1
                self._cyclic += self._previous != label == self._successors.get(self._current)
                self._successors[self._current] = label
            self._previous, self._current = self._current, label

    def look_sorted(self, sizes: Ints) -> bool:
        """By class, as a whole or within groups. `sizes` are the classes' numbers of examples.

        Sorting leaves few runs, or far longer ones than chance does, or runs that go through the
        classes in the same order again and again.
        """
        if len(sizes) < 2:
            return False
        by_chance = sizes.sum() - (sizes**2).sum() / sizes.sum()
        share = self._changes / by_chance
        few = self._changes < 3 * len(sizes) and share < 1 / 4
        cyclic = 2 * self._cyclic > self._changes >= _ENOUGH_CHANGES and share < 0.8
        return bool(few or cyclic or share < 1 / 10)
