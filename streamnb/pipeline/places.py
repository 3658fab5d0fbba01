"""Which tenants may have models."""

from collections.abc import Set

from streamnb.config import Config
from streamnb.errors import BadEvent, Reason
from streamnb.events.checked import Events
from streamnb.fields.field import Faults
from streamnb.fields.values import shown


class Places:
    """A tenant takes its place with its first example, so mere questions use none up.

    It follows events ahead of the models, which it leaves alone.
    """

    def __init__(self, config: Config, taken: Set[str], learn: bool) -> None:
        self._config, self._taken, self._learn = config, taken, learn
        self._promised: set[str] = set()

    def admit(self, events: Events) -> Events:
        """The same events, with those refused whose tenants can have no place."""
        new = {tenant for tenant in set(events.tenants) if tenant not in self._taken}
        if not new:
            return events
        examples = events.featured & events.labelled & (events.weights != 0) & self._learn
        faults, teaches = Faults(), examples.tolist()
        for row in events.usable.nonzero()[0].tolist():
            if (tenant := events.tenants[row]) in new:
                if fault := self.fault_of(tenant):
                    faults[row] = fault
                elif teaches[row]:
                    self._promised.add(tenant)
                    new.remove(tenant)
        return events.refusing(faults)

    def fault_of(self, tenant: str) -> BadEvent | None:
        """None if it has a place, or could take one."""
        limit = self._config.model.max_tenants
        is_full = len(self._taken) + len(self._promised) >= limit
        if not is_full or tenant in self._taken or tenant in self._promised:
            return None
        problem = f"{shown(tenant)} is a new tenant past max_tenants = {limit}"
        return BadEvent(Reason.TOO_MANY_TENANTS, f"{self._config.events.tenant}: {problem}")
