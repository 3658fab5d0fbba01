"""A model and its ledger at one moment."""

import copy
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from streamnb.errors import Fatal
from streamnb.model.family import State
from streamnb.model.model import Model
from streamnb.model.settings import Settings
from streamnb.state.container import Damaged, pack, unpack
from streamnb.state.ledger import Ledger

_MAGIC = b"SNBS"


@dataclass
class Snapshot:
    id: str
    created: float
    ledger: Ledger
    state: State
    """The model's. A model that is built from it takes it over."""

    @staticmethod
    def of(model: Model, ledger: Ledger | None = None) -> "Snapshot":
        """A copy, which another thread may write while the model goes on learning."""
        return Snapshot(
            uuid.uuid4().hex, time.time(), copy.deepcopy(ledger or Ledger()), model.state()
        )

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.state["settings"])

    def model(self, settings: Settings | None = None) -> Model:
        """The model under its own settings, or under others if they can follow them."""
        model = Model.of(self.state, settings)
        model.settings.check_follows(self.settings, learned=model.bayes.examples > 0)
        return model

    def encode(self) -> Iterator[bytes]:
        ledger = msgspec.to_builtins(self.ledger)
        contents = {"id": self.id, "created": self.created, "ledger": ledger, "model": self.state}
        return pack(_MAGIC, contents)

    @staticmethod
    def decode(data: bytes) -> "Snapshot":
        contents = unpack(_MAGIC, data)
        ledger = msgspec.convert(contents["ledger"], Ledger)
        return Snapshot(contents["id"], contents["created"], ledger, contents["model"])

    @staticmethod
    def read(path: Path) -> "Snapshot":
        """Read a file that the user has named."""
        try:
            return Snapshot.decode(path.read_bytes())
        except Damaged as error:
            raise Fatal(f"{path} is damaged, or is not a snapshot: {error}.") from None
        except OSError as error:
            raise Fatal(f"Cannot read the snapshot {path}: {error.strerror}.") from None
