"""Dealing a batch's rows, and the join's work on them, out to the tenants."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamnb.compiled.arrays import NONE, Ints
from streamnb.events.checked import NO_TENANT
from streamnb.join.steps import Steps
from streamnb.join.turn import Task

NO_ROWS = np.zeros(0, np.int64)


def by_tenant(tenants: Sequence[str], rows: Iterable[int]) -> dict[str, Ints]:
    """Each tenant's rows among these, in their order."""
    groups = defaultdict[str, list[int]](list)
    for row in rows:
        groups[tenants[row]].append(row)
    return dict(zip(groups, map(np.array, groups.values()), strict=True))


class Share(NamedTuple):
    """One tenant's part of a task, for a batch that has only its rows."""

    held: Ints = NO_ROWS
    steps: Steps | None = None


class Dealer:
    """One label field's task. A step that no model takes keeps its history."""

    def __init__(self, task: Task, rows: int, has_tenants: bool) -> None:
        """The batch has this many rows."""
        self._task, steps = task, task.steps
        self._places = np.full(rows, NONE)  # each row's, among those that are held
        self._places[task.held] = np.arange(len(task.held))
        self._forecasts = np.full(len(task.held), b"", object)
        self._histories = np.full(len(steps or ()), None, object)
        self.stepping: dict[str, Ints] = {}
        """The steps of each tenant that has any."""
        if steps and has_tenants:
            self.stepping = by_tenant(steps.tenants, range(len(steps)))
        elif steps:
            self.stepping = {NO_TENANT: np.arange(len(steps))}

    def share(self, tenant: str, rows: Ints) -> Share:
        held, steps = (self._places[rows] != NONE).nonzero()[0], self._task.steps
        if steps is None or tenant not in self.stepping:
            return Share(held)
        if len(self.stepping[tenant]) < len(steps):
            steps = steps.take(self.stepping[tenant])
        return Share(held, steps.within(rows) if len(rows) < len(self._places) else steps)

    def note_forecasts(self, rows: Ints, forecasts: Sequence[bytes]) -> None:
        self._forecasts[self._places[rows]] = np.array(forecasts, object)

    def note_histories(self, tenant: str, histories: Sequence[bytes]) -> None:
        self._histories[self.stepping.pop(tenant)] = np.array(histories, object)

    def finish(self) -> None:
        for tenant, untaken in list(self.stepping.items()):
            assert self._task.steps is not None
            self.note_histories(tenant, self._task.steps.histories.take(untaken).rows())
        self._task.done(self._forecasts.tolist(), self._histories.tolist())
