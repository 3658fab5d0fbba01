"""The models by tenant and label field. Without either, there is just one."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, KeysView, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from streamnb.compiled.arrays import State
from streamnb.config.settings import Settings
from streamnb.events.checked import NO_TENANT
from streamnb.model.model import Model
from streamnb.tenants.frozen import Frozen
from streamnb.tenants.lengths import Lengths
from streamnb.tenants.sizes import Sizes
from streamnb.tenants.summary import Summary

log = logging.getLogger(__name__)

_LARGE = 1 / 16  # of the budget: such a model shrinks before others are made to wait for unpacking
_LEAST_UNPACKED = 1 / 8  # of the budget: with less, most events would have to wait for it
_CROWDED = 5 / 8  # of the budget: packing starts here, to leave room for the copies of a snapshot
_FEW = 300  # models, which stay unpacked for as long as the budget holds them
_SHRUNK = 3 / 4  # a shrinking copies the model, so each must free a good part of it
_LEAST_LIMIT = 1 << 16  # below this, shrinking the tables frees next to nothing


class Key(NamedTuple):
    tenant: str
    target: str


@dataclass(slots=True)
class _Entry:
    model: Model | None = None
    frozen: Frozen | None = None
    """While the model is unchanged. Without `model`, it is all there is."""
    limit: int | None = None
    """In place of `max_memory`, once the model has had to shrink."""
    slots: int = 0


class Models:
    """A model exists from its first example on. Until it is used, one that was stored stays packed.

    When they outgrow `max_memory`, large models shrink, and small idle ones are packed.
    A model that `to_read` or `to_change` returns is good until the next call of `settle`.
    """

    def __init__(self, settings: Settings, stored: Mapping[Key, Frozen] | None = None) -> None:
        self.settings = settings
        self.new_classes: set[tuple[Key, str]] = set()
        """The keys of the classes that have appeared. Whoever needs to know takes them out."""
        self.lengths = {n: Lengths() for n, f in settings.features.items() if f.learns_its_length}
        self._specs = {target: settings.spec(target) for target in settings.label_fields}
        self._blanks: dict[str, Model] = {}
        self._entries: dict[Key, _Entry] = {}
        self._tenants = Counter[str]()  # their models
        self._changed: set[Key] = set()
        self._unpacked = Sizes[Key]()  # the least recently used first
        self._packed, self._examples = Sizes[Key](), Sizes[Key]()
        self._shrinkable: dict[Key, int] = {}  # the size of each when it is unpacked
        for key, frozen in (stored or {}).items():
            self.put(key, frozen)

    @staticmethod
    def of(model: Model, settings: Settings) -> "Models":
        """Just this one."""
        models = Models(settings)
        models._add(models.only_key, _Entry(model, slots=len(model.classes)))
        models._measure(models.only_key)
        return models

    @property
    def only_key(self) -> Key:
        """Where there are no tenants, and one label field."""
        [target] = self._specs
        assert self.settings.tenant_field is None
        return Key(NO_TENANT, target)

    @property
    def only(self) -> Model:
        return self.to_change(self.only_key)

    @property
    def tenants(self) -> KeysView[str]:
        """Those that have a model."""
        return self._tenants.keys()

    @property
    def examples(self) -> int:
        """Those of all the models together."""
        for key in self._changed:
            self._measure(key)
        return self._examples.total

    @property
    def learned(self) -> set[str]:
        """The label fields that hold any example."""
        return {key.target for key in self._entries if self.examples_of(key)}

    @property
    def nbytes(self) -> int:
        return self._unpacked.total + self._packed.total

    def __iter__(self) -> Iterator[Key]:
        return iter(list(self._entries))

    def __contains__(self, key: Key) -> bool:
        return key in self._entries

    def examples_of(self, key: Key) -> int:
        entry = self._entries.get(key) or _Entry()
        return entry.model.examples if entry.model else self._examples.get(key)

    def to_read(self, key: Key) -> Model:
        """Where nothing has been learned, it is an empty model that many share."""
        if key in self._entries:
            return self._opened(key)
        if key.target not in self._blanks:
            self._blanks[key.target] = Model(self._specs[key.target])
        return self._blanks[key.target]

    def to_change(self, key: Key) -> Model:
        if key not in self._entries:
            self._add(key, _Entry(Model(self._specs[key.target])))
        model = self._opened(key)
        self._entries[key].frozen = None
        self._packed.pop(key)
        self._changed.add(key)
        return model

    def settle(self) -> None:
        """Note what has changed, and come back within the budget."""
        while self._changed:
            key = self._changed.pop()
            self._measure(key)
            if key.tenant and not self._entries[key].slots:  # it has taken no place after all
                self._remove(key)
        budget = int(self.settings.model.max_memory)
        for _ in range(len(self._unpacked) - _FEW):
            if self.nbytes <= budget * _CROWDED:
                break
            idle = self._unpacked.oldest()
            if self._unpacked.get(idle) > budget * _LARGE:
                self._unpacked.touch(idle)
            else:
                self._pack(idle)
        if len(self._entries) > 1 and self.nbytes > budget:  # one alone keeps within it by itself
            self._fit(budget)

    def frozen(self) -> dict[Key, Frozen]:
        """All the models as they are now, for a snapshot. Nothing is copied yet."""
        self.settle()
        return {key: self._frozen(key) for key in self._entries}

    def summaries(self) -> dict[Key, Summary]:
        return {key: frozen.summary for key, frozen in self.frozen().items()}

    def put(self, key: Key, frozen: Frozen) -> None:
        """Add a model that was stored under the same settings."""
        self._add(key, _Entry(frozen=frozen))
        self._examples.set(key, frozen.summary.examples)
        self._packed.set(key, len(frozen.packed()))
        self._shrinkable[key] = frozen.summary.nbytes
        for name, lengths in self.lengths.items():
            lengths.set(key, frozen.summary.values[name])

    def drop(self, keys: list[Key]) -> None:
        for key in filter(self.__contains__, keys):
            self._remove(key)
        self.new_classes = {new for new in self.new_classes if new[0] in self._entries}

    def under(self, settings: Settings, pulse: Callable[[], None] = lambda: None) -> "Models":
        """The same models under other settings, matched by the keys of their label fields.

        These are not used again.
        """
        models, names = Models(settings), settings.by_key()
        successors = {
            was: names[key] for key, was in self.settings.by_key().items() if key in names
        }
        alike = settings.learning() == self.settings.learning()
        for old in self:
            pulse()
            entry = self._entries.pop(old)
            if old.target in successors and settings.has_tenant(old.tenant):
                key = Key(old.tenant, successors[old.target])
                if alike and entry.model is None:
                    assert entry.frozen is not None
                    models.put(key, entry.frozen)
                else:
                    models._rebuild(key, entry)
                    models.settle()
        renamed = ((key, name) for key, name in self.new_classes if key.target in successors)
        models.new_classes = {(Key(key.tenant, successors[key.target]), n) for key, n in renamed}
        return models

    def _add(self, key: Key, entry: _Entry) -> None:
        self._tenants[key.tenant] += key not in self._entries
        self._entries[key] = entry

    def _remove(self, key: Key) -> None:
        del self._entries[key]
        for sizes in self._unpacked, self._packed, self._examples:
            sizes.pop(key)
        for lengths in self.lengths.values():
            lengths.set(key, 0)
        self._shrinkable.pop(key, None)
        self._changed.discard(key)
        self._tenants[key.tenant] -= 1
        if not self._tenants[key.tenant]:
            del self._tenants[key.tenant]

    def _opened(self, key: Key) -> Model:
        entry = self._entries[key]
        if entry.model is None:
            entry.model = self._built(key, entry)
            entry.slots = len(entry.model.classes)
            self._unpacked.set(key, _footprint(entry.model.nbytes))
        elif entry.frozen is not None:
            entry.frozen.release()
        self._unpacked.touch(key)
        return entry.model

    def _built(self, key: Key, entry: _Entry) -> Model:
        spec = self._specs[key.target]
        return Model(replace(spec, max_memory=entry.limit or spec.max_memory), _state_of(entry))

    def _rebuild(self, key: Key, old: _Entry) -> None:
        """Apply the present settings, and the entry's limit."""
        model = self._built(key, old)
        self._add(key, _Entry(model, limit=old.limit, slots=len(model.classes)))
        self._packed.pop(key)
        self._measure(key)

    def _measure(self, key: Key) -> None:
        entry = self._entries[key]
        assert entry.model is not None
        classes, size = entry.model.classes, entry.model.nbytes
        self.new_classes.update((key, classes.key(each)) for each in classes.labels[entry.slots :])
        entry.slots = len(classes)
        self._examples.set(key, entry.model.examples)
        for name, lengths in self.lengths.items():
            lengths.set(key, entry.model.sizes()[name].values)
        self._unpacked.set(key, _footprint(size))
        if entry.limit is None or entry.limit > _LEAST_LIMIT:
            self._shrinkable[key] = size

    def _frozen(self, key: Key) -> Frozen:
        entry = self._entries[key]
        if entry.frozen is None:
            assert entry.model is not None
            entry.frozen = Frozen(entry.model)
        return entry.frozen

    def _fit(self, budget: int) -> None:
        largest = max(self._shrinkable.values(), default=0)
        while self.nbytes > budget:
            roomy = self._unpacked.total > budget * _LEAST_UNPACKED
            if largest > budget * _LARGE or (largest and not roomy):
                self._shrink(max(self._shrinkable, key=self._shrinkable.__getitem__))
                largest = max(self._shrinkable.values(), default=0)
            elif roomy:
                self._pack(self._unpacked.oldest())
            else:
                return

    def _pack(self, key: Key) -> None:
        self._packed.set(key, len(self._frozen(key).packed()))
        self._unpacked.pop(key)
        self._entries[key].model = None

    def _shrink(self, key: Key) -> None:
        entry, size = self._entries[key], self._shrinkable.pop(key)
        if entry.limit is None:
            log.warning("The models outgrow model.max_memory, so the largest forgets rare words")
        was_packed = entry.model is None
        entry.limit = max(int(min(size, entry.limit or size) * _SHRUNK), _LEAST_LIMIT)
        self._rebuild(key, entry)
        if was_packed:
            self._pack(key)


def _footprint(nbytes: int) -> int:
    """Tables double, so a quarter of their room is spare. Python's objects take the rest."""
    return nbytes * 4 // 3 + 16_000


def _state_of(entry: _Entry) -> State:
    if entry.model is None:
        assert entry.frozen is not None
        return entry.frozen.state()
    if entry.frozen is not None:
        entry.frozen.release()
    return entry.model.state()
