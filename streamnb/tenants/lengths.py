"""The one length that a feature's vectors must have, whatever their tenant."""

from collections import Counter
from collections.abc import Hashable


class Lengths:
    """It depends only on what the models hold, so workers that began differently come to agree."""

    def __init__(self) -> None:
        self._of: dict[Hashable, int] = {}
        self._models = Counter[int]()

    def set(self, model: Hashable, length: int) -> None:
        """0 for a model that holds no vector."""
        self._models[self._of.pop(model, 0)] -= 1
        if length:
            self._of[model] = length
            self._models[length] += 1

    @property
    def usual(self) -> int:
        """That of most models, or 0 while none holds a vector."""
        held = [(count, length) for length, count in self._models.items() if count > 0]
        return max(held, default=(0, 0))[1]
