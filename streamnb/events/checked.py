"""A batch of events that have been checked, as columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from streamnb.columns import Column
from streamnb.compiled.arrays import Bools, Floats, Ints
from streamnb.fields.field import Faults, Table, documents_of

T = TypeVar("T")

NO_TENANT = ""
"""The one tenant of a config without `events.tenant`. No record can name it."""


class Labelling(NamedTuple):
    """What the rows mean for one label field. The parts are those of `Events`."""

    labels: list[str | None]
    labelled: Bools
    retracts: Bools
    clears: Bools
    featured: Bools
    skipped: Bools


@dataclass(slots=True)
class Events:
    """A row for each record. A row with a fault keeps its place, and is not `usable`."""

    faults: Faults
    skipped: Bools
    """A null value, or a change event that means nothing to the model."""
    usable: Bools
    values: dict[str, list[Any]]
    """For each feature, what the events held."""
    columns: dict[str, Column]
    present: dict[str, Bools]
    featured: Bools
    """Whether the row has any feature."""
    ids: list[Any]
    labels: list[str | None]
    labelled: Bools
    retracts: Bools
    clears: Bools
    """Whether it retracts only the label, as a row's update can, so that a default applies."""
    weights: Floats
    """NaN where absent, as are `times`."""
    times: Floats
    included: Table
    """The fields that `output.include` names."""
    tenants: list[str] = field(default_factory=list)
    """Each row's, as text; NO_TENANT for a row that lacks one. Empty without `events.tenant`."""
    written_tenants: list[Any] = field(default_factory=list)
    """The same as they were written, like `ids`."""
    targets: Mapping[str, Labelling] = field(default_factory=dict)
    """Empty unless there are several label fields. A row is then `labelled`, `featured` or
    `retracts` if it is so for any of them, and `labels` has the first of its labels."""

    def __len__(self) -> int:
        return len(self.ids)

    def included_in(self, rows: Ints) -> list[dict[str, Any]]:
        """An object for each of these rows; none at all without `output.include`."""
        return documents_of(self.included, rows)

    def of_target(self, target: str) -> "Events":
        """As a service with this label field alone would see them. The columns are shared."""
        if not self.targets:
            return self
        own = self.targets[target]
        return replace(self, **own._asdict(), usable=self.usable & ~own.skipped, targets={})

    def take(self, rows: Ints) -> "Events":
        """These usable rows, which ascend, with all that a model needs of them."""
        numbers = rows.tolist()

        def picked(items: list[T]) -> list[T]:
            return list(map(items.__getitem__, numbers))

        def of(own: "Labelling | Events") -> Labelling:
            marks = own.labelled, own.retracts, own.clears, own.featured, own.skipped
            return Labelling(picked(own.labels), *(each[rows] for each in marks))

        return Events(
            faults={},
            usable=self.usable[rows],
            values={name: picked(values) for name, values in self.values.items()},
            columns={name: column.take(rows) for name, column in self.columns.items()},
            present={name: present[rows] for name, present in self.present.items()},
            ids=picked(self.ids),
            weights=self.weights[rows],
            times=self.times[rows],
            included={},
            targets={target: of(own) for target, own in self.targets.items()},
            **of(self)._asdict(),
        )

    def refusing(self, faults: Faults) -> "Events":
        """The same events with further faults. A row keeps the first that it was given."""
        if not faults:
            return self
        usable = self.usable.copy()
        usable[list(faults)] = False
        return replace(self, faults=faults | self.faults, usable=usable)
