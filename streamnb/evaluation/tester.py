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

    def __init__(self, config: Config, frozen: Models | None) -> None:
        super().__init__(config, frozen, learn=frozen is None, test=True)
        self.repeats = Repeats(config.labels.window)
        self._last_time = math.nan
        self._forwards = self._backwards = 0

    @property
    def in_time_order(self) -> bool:
        return self._forwards > 0 and self._backwards == 0

    def read(self, values: Sequence[Value], timestamps: Floats | None = None) -> Events:
        events = super().read(values, timestamps)
        events = replace(events, usable=events.usable & ~self.repeats.among(events))
        times = np.append(self._last_time, events.times[events.usable & ~np.isnan(events.times)])
        self._forwards += int(np.count_nonzero(np.diff(times) > 0))
        self._backwards += int(np.count_nonzero(np.diff(times) < 0))
        self._last_time = times[-1]
        return events
