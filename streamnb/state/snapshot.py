"""The models, their settings and their ledger at one moment."""

import copy
import logging
import time
import uuid
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import msgspec

from streamnb.config.settings import Settings
from streamnb.container import Damaged, Pieces, pack, unpack
from streamnb.errors import Fatal
from streamnb.model.model import Model
from streamnb.state.format_1 import snapshots as format_1
from streamnb.state.format_2 import snapshots as format_2
from streamnb.state.format_2.models import take_out_model
from streamnb.state.ledger import Ledger
from streamnb.state.progress import digest_of
from streamnb.tenants.frozen import Frozen
from streamnb.tenants.models import Key, Models
from streamnb.tenants.summary import Summary

log = logging.getLogger(__name__)

_MAGIC = b"SNBS"


@dataclass
class Snapshot:
    id: str
    created: float
    settings: Settings
    ledger: Ledger
    parts: dict[Key, Frozen]

    @staticmethod
    def of_all(models: Models, ledger: Ledger | None = None) -> "Snapshot":
        """Another thread may write it while the models go on learning."""
        ledger = copy.deepcopy(ledger or Ledger())
        return Snapshot(uuid.uuid4().hex, time.time(), models.settings, ledger, models.frozen())

    def models(self, settings: Settings | None = None) -> Models:
        """The models under their own settings, or under others if those can follow them."""
        models = Models(self.settings, self.parts)
        if settings is None:
            return models
        settings.check_follows(self.settings, models.learned)
        return models.under(settings.after(self.settings))

    def model(self, settings: Settings | None = None) -> Model:
        """Where there is just one."""
        return self.models(settings).only

    def for_label_fields(self, settings: Settings, more: Set[str] = frozenset()) -> "Snapshot":
        """Less the models of label fields that are not in these settings, nor among `more`.

        If that leaves none, the fields were renamed. All then stay, for `models` to say so.
        """
        wanted = settings.successors(self.settings).keys() | more
        parts = {key: part for key, part in self.parts.items() if key.target in wanted}
        if not parts:
            return self
        for name in sorted({key.target for key in self.parts} - wanted):
            log.warning("Leaving out the snapshot's label field %r, which the config lacks", name)
        return replace(self, parts=parts)

    def models_to_read(self, settings: Settings) -> Models:
        """For a reader, which loses nothing by leaving a label field out."""
        return self.for_label_fields(settings).models(settings)

    def without(self, erased: Mapping[str, float]) -> "Snapshot | None":
        """Less the tenants that were erased after it, as a ledger has them. None if none was."""
        ledger = copy.deepcopy(self.ledger)
        gone = {digest for digest, _ in erased.items() - ledger.lineage.erased.items()}
        if not gone:
            return None
        ledger.lineage.erased |= erased
        ledger.rows = {}  # some are checksums of the tenant's rows
        unspelled = ledger.agreement.unspelled
        ledger.agreement.unspelled = [each for each in unspelled if digest_of(each[0]) not in gone]
        parts = {key: part for key, part in self.parts.items() if digest_of(key.tenant) not in gone}
        return replace(self, ledger=ledger, parts=parts)

    def encode(self) -> Iterator[bytes]:
        parts = [[*key, part.summary, part.packed()] for key, part in self.parts.items()]
        contents = {
            "id": self.id,
            "created": self.created,
            "settings": self.settings.model_dump(mode="json"),
            "ledger": msgspec.to_builtins(self.ledger),
            "models": parts,
        }
        return pack(_MAGIC, contents)

    @staticmethod
    def decode(data: bytes | BinaryIO | Pieces) -> "Snapshot":
        version, contents = unpack(_MAGIC, data)
        if version == 1:
            contents = format_1.migrate_snapshot(contents)
        if version <= 2:
            contents = format_2.migrate_snapshot(contents)
            parts = take_out_model(contents)
        else:
            parts = {
                Key(tenant, target): Frozen(packed, Summary(*summary))
                for tenant, target, summary, packed in contents["models"]
            }
        settings = Settings.model_validate(contents["settings"])
        ledger = msgspec.convert(contents["ledger"], Ledger, str_keys=True)
        return Snapshot(contents["id"], contents["created"], settings, ledger, parts)

    @staticmethod
    def load(path: Path) -> "Snapshot":
        with path.open("rb") as file:
            return Snapshot.decode(file if file.seekable() else file.read())

    @staticmethod
    def read(path: Path) -> "Snapshot":
        """Read a file that the user has named."""
        try:
            return Snapshot.load(path)
        except Damaged as error:
            raise Fatal(f"{path} is damaged, or is not a snapshot: {error}.") from None
        except OSError as error:
            raise Fatal(f"Cannot read the snapshot {path}: {error.strerror}.") from None
