"""A model, its settings and its ledger at one moment."""

import copy
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streamnb.compiled.arrays import State
from streamnb.config.settings import Settings
from streamnb.errors import Fatal
from streamnb.model.model import Model
from streamnb.state.container import Damaged, pack, unpack
from streamnb.state.format_1 import snapshots as format_1
from streamnb.state.format_2 import snapshots as format_2
from streamnb.state.ledger import Ledger

_MAGIC = b"SNBS"


@dataclass
class Snapshot:
    id: str
    created: float
    settings: Settings
    ledger: Ledger
    state: State
    """The model's. A model that is built from it takes it over."""

    @staticmethod
    def of(model: Model, settings: Settings, ledger: Ledger | None = None) -> "Snapshot":
        """A copy, which another thread may write while the model goes on learning."""
        ledger = copy.deepcopy(ledger or Ledger())
        return Snapshot(uuid.uuid4().hex, time.time(), settings, ledger, model.state())

    def model(self, settings: Settings | None = None) -> Model:
        """The model under its own settings, or under others if they can follow them."""
        settings = settings or self.settings
        model = Model(settings.spec(), self.state)
        settings.check_follows(self.settings, learned=model.examples > 0)
        return model

    def encode(self) -> Iterator[bytes]:
        contents = {
            "id": self.id,
            "created": self.created,
            "settings": self.settings.model_dump(mode="json"),
            "ledger": msgspec.to_builtins(self.ledger),
            "model": self.state,
        }
        return pack(_MAGIC, contents)

    @staticmethod
    def decode(data: bytes) -> "Snapshot":
        version, contents = unpack(_MAGIC, data)
        if version == 1:
            contents = format_1.migrate_snapshot(contents)
        if version <= 2:
            contents = format_2.migrate_snapshot(contents)
        settings = Settings.model_validate(contents["settings"])
        ledger = msgspec.convert(contents["ledger"], Ledger)
        return Snapshot(contents["id"], contents["created"], settings, ledger, contents["model"])

    @staticmethod
    def read(path: Path) -> "Snapshot":
        """Read a file that the user has named."""
        try:
            return Snapshot.decode(path.read_bytes())
        except Damaged as error:
            raise Fatal(f"{path} is damaged, or is not a snapshot: {error}.") from None
        except OSError as error:
            raise Fatal(f"Cannot read the snapshot {path}: {error.strerror}.") from None
