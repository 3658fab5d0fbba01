"""A number for each of many keys, with their sum at hand."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Sizes(Generic[K]):
    """The keys are kept in the order in which they were last touched."""

    def __init__(self) -> None:
        self._sizes = OrderedDict[K, int]()
        self.total = 0

    def __len__(self) -> int:
        return len(self._sizes)

    def get(self, key: K) -> int:
        return self._sizes.get(key, 0)

    def set(self, key: K, size: int) -> None:
        self.total += size - self.get(key)
        self._sizes[key] = size

    def pop(self, key: K) -> None:
        self.total -= self._sizes.pop(key, 0)

    def touch(self, key: K) -> None:
        self._sizes.setdefault(key, 0)
        self._sizes.move_to_end(key)

    def oldest(self) -> K:
        return next(iter(self._sizes))
