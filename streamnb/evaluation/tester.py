"""The engine as an evaluation drives it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamnb.compiled.arrays import Floats
from streamnb.config import Config
from streamnb.evaluation.repeats import Repeats
from streamnb.events.decode import Events
from streamnb.fields.field import Value
from streamnb.pipeline.router import Router
from streamnb.tenants.models import Models


class Tester(Router):
    """Passes over the rows that come again, and notes whether the input is in time order."""

    def __init__(self, config: Config, frozen: Models | None, tenant: str | None) -> None:
        """With `tenant`, it also passes over the rows of all others."""
        super().__init__(config, frozen, learn=frozen is None, test=True)
        self.repeats = {name: Repeats(config.labels.window) for name in config.events.targets}
        self._tenant = tenant
        self._last_time = math.nan
        self._forwards = self._backwards = 0

    @property
    def in_time_order(self) -> bool:
        return self._forwards > 0 and self._backwards == 0

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        events = super().read(values, timestamps)
        if self._tenant is not None:
            events = _of_tenant(events, self._tenant)
        events = self._without_repeats(events)
        times = np.append(self._last_time, events.times[events.usable & ~np.isnan(events.times)])
        self._forwards += int(np.count_nonzero(np.diff(times) > 0))
        self._backwards += int(np.count_nonzero(np.diff(times) < 0))
        self._last_time = times[-1]
        return events

    def close(self) -> None:
        for repeats in self.repeats.values():
            repeats.close()

    def _without_repeats(self, events: Events) -> Events:
        """A row may repeat one label field, and bring the first label for another."""
        marks = {name: own.among(events.of_target(name)) for name, own in self.repeats.items()}
        targets = {
            name: own._replace(skipped=own.skipped | marks[name])
            for name, own in events.targets.items()
        }
        usable = events.usable & ~np.logical_and.reduce(list(marks.values()))
        return replace(events, usable=usable, targets=targets)


def _of_tenant(events: Events, tenant: str) -> Events:
    own = np.fromiter(map(tenant.__eq__, events.tenants), np.bool_, len(events))
    faults = {row: fault for row, fault in events.faults.items() if own[row]}
    return replace(events, usable=events.usable & own, faults=faults)
