"""Steps: what the join asks of a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic_core import from_json

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.compiled.ragged import Ragged
from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.join.originals import Refusal, originals_in, split_name
from streamnb.join.payloads import Reader
from streamnb.join.records import Records
from streamnb.join.targets import Target


@dataclass(frozen=True)
class Steps:
    """Each says: from now on, hold this event under this label alone, or under none."""

    target: Target
    commit: int
    """The one that these steps are part of."""
    holds: Callable[[int, str], bool]
    """Whether a tenant's model has what a commit taught. A rollback loses some."""
    rows: Ints
    """How many rows of the batch come before the step."""
    sources: Ints
    """The event's row, if it is yet to be scored; else NONE."""
    events: Records
    payloads: Ragged
    forecasts: Ragged
    histories: Ragged
    """What the model made of the event's steps before these."""
    verdicts: Ragged
    """The payload of the label, if there is one."""
    silent: Bools
    """Whether the window has ended with no label, so that the default or the forecast is one."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, steps: Ints) -> "Steps":
        return replace(self, **{name: getattr(self, name).take(steps) for name in _COLUMNS})

    def within(self, rows: Ints) -> "Steps":
        """For a batch that has only these rows of the events, which ascend."""
        sources = np.where(self.sources == NONE, NONE, rows.searchsorted(self.sources))
        return replace(self, rows=rows.searchsorted(self.rows), sources=sources)

    @cached_property
    def tenants(self) -> list[str]:
        return [split_name(name)[0] for name in Reader(self.payloads).rows("name")]

    def labels(self) -> list[str]:
        """Empty where there is none."""
        return list(map(bytes.decode, Reader(self.verdicts).rows(f"label {self.target.key}")))

    def event(self, step: int) -> tuple[str, dict[str, Any]]:
        """Its id, and the value of each feature."""
        reader = Reader(self.payloads.take(np.array([step])))
        [name], [values] = reader.rows("name"), reader.rows("values")
        return split_name(name)[1], from_json(values)

    def refusals(self, faults: dict[int, BadEvent], config: Config) -> list[Refusal]:
        """The dead letters for steps whose labels may not be learned."""
        steps = [step for step in faults if not self.silent[step]]
        if not steps:
            return []
        originals = originals_in(self.verdicts.take(np.array(steps)), config, self.target)
        return list(map(Refusal, originals, map(faults.__getitem__, steps)))


_COLUMNS = [
    "rows",
    "sources",
    "events",
    "payloads",
    "forecasts",
    "histories",
    "verdicts",
    "silent",
    "weights",
]
