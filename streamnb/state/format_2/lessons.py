"""Lessons of format 2. They do not say which labels were only confirmed."""

import numpy as np

from streamnb.compiled.arrays import State


def migrate_lesson(parts: list[State]) -> list[State]:
    return [part | {"confirmed": np.zeros(len(part["weights"]), np.bool_)} for part in parts]
