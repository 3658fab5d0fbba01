"""A lesson: what one transaction taught, in a form that any worker can learn."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import get_args

import msgspec
import numpy as np

from streamnb.columns import Column, Tokens
from streamnb.compiled.arrays import NONE, State, bounds_of
from streamnb.config.settings import Settings
from streamnb.container import pack, unpack
from streamnb.events.checked import NO_TENANT
from streamnb.model.batch import UNSTAMPED, Batch, Receipts
from streamnb.model.model import Model
from streamnb.model.quality import Verdicts
from streamnb.pipeline.engine import Outcome
from streamnb.pipeline.router import Pass, Router
from streamnb.state.format_1 import lessons as format_1
from streamnb.state.format_2 import lessons as format_2
from streamnb.state.progress import Advance, digest_of
from streamnb.tenants.models import Key

_MAGIC = b"SNBL"
_KINDS = {kind.__name__: kind for kind in get_args(Column)}
"""So the columns' class names are part of the stored format."""


@dataclass
class Lesson:
    era: int
    advance: Advance
    parts: list[State]
    """One for each batch and model. Each has its "tenant" and "target" unless that is empty."""
    followed: int = -1
    """The offset up to which its writer had applied the model log."""

    def encode(self) -> bytes:
        progress = msgspec.to_builtins(self.advance)
        contents = {"era": self.era, "progress": progress, "followed": self.followed}
        return b"".join(pack(_MAGIC, contents | {"parts": self.parts}))

    @staticmethod
    def decode(data: bytes) -> "Lesson":
        version, contents = unpack(_MAGIC, data)
        parts = contents["parts"]
        if version == 1:
            parts = format_1.migrate_lesson(parts)
        if version <= 2:
            parts = format_2.migrate_lesson(parts)
        advance = msgspec.convert(contents["progress"], Advance)
        return Lesson(contents["era"], advance, parts, contents.get("followed", -1))

    def parts_for(self, settings: Settings) -> Iterator[tuple[Key, State]]:
        """Those for which these settings have a model."""
        targets = settings.by_key()
        for part in self.parts:
            tenant, target = part.get("tenant", NO_TENANT), part.get("target", "")
            if target in targets and settings.has_tenant(tenant):
                yield Key(tenant, targets[target]), part

    def drop_tenants(self, digests: Set[str]) -> set[str]:
        """Returns those of the digests that had a part."""
        if not digests:
            return set()
        own = [digest_of(part.get("tenant", NO_TENANT)) for part in self.parts]
        self.parts = [part for part, of in zip(self.parts, own, strict=True) if of not in digests]
        return set(own) & digests

    def teach(self, router: Router, era: int) -> None:
        for key, part in self.parts_for(router.models.settings):
            engine = router.engine(key)
            # What a worker took back before it heard of a reset, the model may no longer hold.
            batch, verdicts = _read(part, engine.model, retractions=self.era == era)
            engine.teach(batch, verdicts, part["chosen"])
            router.models.settle()


def named_parts(settings: Settings, done: Pass) -> list[State]:
    """As `parts_of`, for one of many models."""
    names = {"tenant": done.key.tenant, "target": settings.key_of(done.key.target)}
    names = {role: name for role, name in names.items() if name}
    return [part | names for part in parts_of(done.model, done.outcome)]


def parts_of(model: Model, outcome: Outcome) -> list[State]:
    """The part of a lesson for what `model` has just learned; none if that was nothing."""
    batch, rows, verdicts = outcome.batch, outcome.judged.rows, outcome.judged.verdicts
    if len(rows) == 0:
        return []
    assert batch.times is not None
    receipts = outcome.receipts.take(rows if batch.origins is None else batch.origins[rows])
    chosen, choices = np.unique(verdicts.choices, return_inverse=True)
    features = {}
    for (name, definition), portions in zip(
        model.definitions.items(), receipts.portions, strict=True
    ):
        features[name] = {"definition": definition} | _stored(batch.columns[name].take(rows))
        if (portions < 1).any():
            features[name]["portions"] = np.nan_to_num(portions, nan=1.0)
    part = {
        "labels": [model.classes.resolve(label) for label in batch.labels],
        "classes": batch.classes[rows],
        "weights": batch.weights[rows],
        "times": batch.times[rows],
        "half_life": list(model.spec.half_life),
        "stamps": receipts.stamps,
        "serials": np.diff(receipts.serials, prepend=0),  # steps of 1 compress to nothing
        "features": features,
        "chosen": [None if slot == NONE else model.classes.labels[slot] for slot in chosen],
        "choices": choices,
        "answered": verdicts.answered,
        "confidences": verdicts.confidences,
        "losses": verdicts.losses,
        "confirmed": verdicts.confirmed,
    }
    return [part]


def _read(part: State, model: Model, retractions: bool) -> tuple[Batch, Verdicts]:
    """The verdicts name their classes by number: in the batch's labels, and in part["chosen"]."""
    n, weights = len(part["weights"]), part["weights"]
    if not retractions:
        weights = np.maximum(weights, 0)
    columns, portions = dict[str, Column](), np.ones((len(model.definitions), n))
    for number, (name, definition) in enumerate(model.definitions.items()):
        stored = part["features"].get(name)
        if stored and stored["definition"] == definition:
            columns[name] = _column(stored)
            portions[number] = stored.get("portions", 1.0)
    stamps = part["stamps"]
    if part["half_life"] not in (None, list(model.spec.half_life)):  # they are another clock's
        stamps = np.where(weights > 0, UNSTAMPED, -np.inf)
    receipts = Receipts(stamps, np.cumsum(part["serials"]), portions)
    unscored, classes = np.zeros(n, np.bool_), part["classes"]
    batch = Batch(columns, unscored, part["labels"], classes, weights, part["times"], receipts)
    given = (part[name] for name in Verdicts._fields[2:])
    return batch, Verdicts(classes, np.sign(weights).astype(np.int64), *given)


def _stored(column: Column) -> State:
    """The tokens' spans would take longer to compress than their text, so their lengths go."""
    stored = {"kind": type(column).__name__, **column._asdict()}
    if isinstance(column, Tokens):
        lengths = np.diff(stored.pop("spans"))
        stored["lengths"] = lengths.astype(np.uint8 if lengths.max(initial=0) < 256 else np.int64)
    return stored


def _column(stored: State) -> Column:
    if "lengths" in stored:
        stored = stored | {"spans": bounds_of(stored["lengths"])}
    kind = _KINDS[stored["kind"]]
    column: Column = kind._make(stored[field] for field in kind._fields)
    return column
