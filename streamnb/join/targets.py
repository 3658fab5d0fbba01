"""The label fields, as the join tells them apart."""

from typing import NamedTuple

from streamnb.config import Config
from streamnb.config.settings import Settings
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


def targets_of(config: Config, settings: Settings | None = None) -> list[Target]:
    """`settings` are those of the models, which know the keys from before any rename."""
    settings, targets = settings or Settings.of(config), []
    for name, own in config.by_target().items():
        waits = own.labels.default is not None or own.labels.confirm
        targets.append(Target(name, settings.key_of(name), waits, own.labels.confirm))
    return targets
