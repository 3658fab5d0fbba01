"""Lessons of format 2. They do not say which labels were only confirmed, or a column's kind."""

import numpy as np

from streamnb.compiled.arrays import State


def migrate_lesson(parts: list[State]) -> list[State]:
    for part in parts:
        part["confirmed"] = np.zeros(len(part["weights"]), np.bool_)
        for own in part["features"].values():
            own["kind"] = "Tokens" if "text" in own else "Flags" if "cells" in own else "Numbers"
    return parts
