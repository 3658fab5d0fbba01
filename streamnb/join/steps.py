"""Steps: what the join asks of a model."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic_core import from_json

from streamnb.compiled.arrays import NONE, Bools, Floats, Ints
from streamnb.compiled.ragged import Ragged
from streamnb.errors import BadEvent
from streamnb.join.originals import split_name
from streamnb.join.payloads import Reader
from streamnb.join.records import SILENCE, Records
from streamnb.join.targets import Target


@dataclass(frozen=True)
class Steps:
    """Each says: from now on, hold this event under this label alone, or under none."""

    target: Target
    commit: int
    """The one that these steps are part of."""
    holds: Callable[[int, str], bool]
    """Whether a tenant's model has what a commit taught. A rollback loses some."""
    refused: dict[int, BadEvent]
    """The turn's own, by the number of the label's record."""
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
    verdict_numbers: Ints
    """That of the label's record in the turn, or NOTHING or SILENCE."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, steps: Ints) -> "Steps":
        return replace(self, **{name: getattr(self, name).take(steps) for name in _COLUMNS})

    def within(self, rows: Ints) -> "Steps":
        """For a batch that has only these rows of the events, which ascend."""
        sources = np.where(self.sources == NONE, NONE, rows.searchsorted(self.sources))
        return replace(self, rows=rows.searchsorted(self.rows), sources=sources)

    @property
    def silent(self) -> Bools:
        """Whether the window has ended with no label, so the default or the forecast is one."""
        return np.equal(self.verdict_numbers, SILENCE)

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

    def refuse(self, step: int, fault: BadEvent) -> None:
        """Its label, if it has one, becomes a dead letter and is never offered again."""
        if (number := int(self.verdict_numbers[step])) >= 0:
            self.refused[number] = fault


_COLUMNS = [field.name for field in fields(Steps) if field.type in (Ints, Floats, Records, Ragged)]
