"""What a feature's entries are, which tells the decision how to read its column."""

from enum import IntEnum


class Shape(IntEnum):
    NUMBER = 0
    CATEGORY = 1
    TIME = 2
    """Two categories: the hour and the day."""
    FLAGS = 3
    BITS = 4
    VECTOR = 5
    BAG = 6
    """Tokens with counts, in no order."""
    WORDS = 7
    """Words in order."""
    WORDS_AND_PAIRS = 8
    """The same, among pairs of them, which hold a space."""
