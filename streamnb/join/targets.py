"""The label fields, as the join tells them apart."""

from typing import NamedTuple

from streamnb.config import Config
from streamnb.join.records import digest


class Target(NamedTuple):
    name: str
    key: str
    """What it is stored under."""
    waits: bool
    """Whether silence is a label too. Then early labels wait, or they would inflate the prior."""
    confirms: bool

    @property
    def digest(self) -> int:
        return digest(self.key)


def targets_of(config: Config, first: str | None = None) -> list[Target]:
    """The field that a service began with has no name in the store, so it may be renamed."""
    first = first or config.events.targets[0]
    targets = []
    for name, own in config.by_target().items():
        waits = own.labels.default is not None or own.labels.confirm
        targets.append(Target(name, "" if name == first else name, waits, own.labels.confirm))
    return targets
