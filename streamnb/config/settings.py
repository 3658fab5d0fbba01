"""The part of the config that a model is built from, and which changes to it a model survives."""

from collections.abc import Collection
from itertools import count
from typing import Any

from pydantic import BaseModel

from streamnb.config import Config, EventsSection, ModelSection, TargetSection
from streamnb.errors import Fatal
from streamnb.features import Feature
from streamnb.model.forgetting import HalfLife
from streamnb.model.spec import Spec
from streamnb.options import seconds

_START_ANEW = "start a new model, with another `name` or with `train --fresh`"
_UNKNOWN = ""


class Settings(BaseModel):
    features: dict[str, Feature]
    model: ModelSection
    window: float | None = None
    default: str | None = None
    confirm: bool = False
    events: EventsSection | None = None
    """Format 1 lacks it."""
    targets: dict[str, TargetSection] = {}
    keys: dict[str, str] = {}
    """The label fields that lessons and the join know by another key than the usual one."""

    @staticmethod
    def of(config: Config) -> "Settings":
        labels = config.labels
        return Settings(
            features=config.features,
            model=config.model,
            window=labels.window,
            default=None if labels.default is None else str(labels.default),
            confirm=labels.confirm,
            events=config.events,
            targets=config.targets,
        )

    @property
    def label_fields(self) -> list[str]:
        return self.events.targets if self.events else [_UNKNOWN]

    @property
    def tenant_field(self) -> str | None:
        return self.events.tenant if self.events else None

    @property
    def is_plain(self) -> bool:
        """Whether there can only be one model."""
        return self.tenant_field is None and len(self.label_fields) == 1

    def require_tenants(self) -> None:
        if self.tenant_field is None:
            raise Fatal("There are no tenants here, since events.tenant is not set.")

    def require_label_field(self, name: str) -> None:
        if name not in self.label_fields:
            known = ", ".join(map(repr, self.label_fields))
            raise Fatal(f"There is no label field {name!r} here, but {known}.")

    def has_tenant(self, tenant: str) -> bool:
        """Whether there may be a model for it. Without tenants, the only name is the empty one."""
        return bool(tenant) == bool(self.tenant_field)

    def key_of(self, target: str) -> str:
        """What stands for a label field in records, which may outlive its name."""
        return self.keys.get(target, target if len(self.label_fields) > 1 else "")

    def by_key(self) -> dict[str, str]:
        return {self.key_of(target): target for target in self.label_fields}

    def applied_to(self, config: Config) -> Config:
        """The config of a program that follows workers with these settings."""
        roles = {
            "label": self.events.label if self.events else _UNKNOWN,
            "tenant": self.tenant_field,
        }
        own = {"features": self.features, "model": self.model, "targets": self.targets}
        return config.model_copy(update=own | {"events": config.events.model_copy(update=roles)})

    def successors(self, old: "Settings") -> dict[str, str]:
        """For each label field whose model goes on, its name now. A lone one may be renamed."""
        if len(old.label_fields) == len(self.label_fields) == 1:
            return {old.label_fields[0]: self.label_fields[0]}
        return {name: name for name in old.label_fields if name in self.label_fields}

    def after(self, old: "Settings") -> "Settings":
        """These settings, with the keys that their label fields had under `old`."""
        keys = {now: old.key_of(was) for was, now in self.successors(old).items()}
        taken = set(old.by_key())
        for name in self.label_fields:
            if name not in keys:
                keys[name] = next(name + "+" * n for n in count() if name + "+" * n not in taken)
                taken.add(keys[name])
        return self.model_copy(update={"keys": keys})

    def spec(self, target: str | None = None) -> Spec:
        """For the model of this label field, or of the first."""
        model = self._own(target or self.label_fields[0]).over_model(self.model)
        return Spec(
            features=self.features,
            half_life=half_life_of(model.half_life),
            lateness=self.window or 0.0,
            case_sensitive=model.case_sensitive,
            calibrate=model.calibrate,
            refine=model.refine,
            max_memory=int(model.max_memory),
            aliases=model.final_aliases(),
            listed=model.listed(),
        )

    def learning(self) -> dict[str, Any]:
        """All that shapes the tables, on which every worker must agree. The rest only scores."""
        features = {
            name: feature.definition() | feature.model_dump(include={"max_values"})
            for name, feature in self.features.items()
        }
        learning: dict[str, Any] = {
            "features": features,
            "model": self.model.model_dump(include={"case_sensitive", "max_memory", "refine"}),
            "half_life": half_life_of(self.model.half_life),
        }
        targets = {name: self._labelling(name) for name in self.label_fields}
        learning |= {"targets": targets} if len(targets) > 1 else targets[self.label_fields[0]]
        return learning | ({"tenant": self.tenant_field} if self.tenant_field else {})

    def _labelling(self, target: str) -> dict[str, Any]:
        own, ending = self._own(target), (self.default, self.confirm)
        if own.default is not None or own.confirm is not None:
            ending = None if own.default is None else str(own.default), bool(own.confirm)
        aliases = own.over_model(self.model).final_aliases()
        return {"aliases": aliases, "labels": [self.window, *ending]}

    def _own(self, target: str) -> TargetSection:
        return self.targets.get(target) or TargetSection()

    def shared_with(self, other: "Settings") -> list[str]:
        """The features whose counts mean the same under both."""
        return [
            name
            for name, feature in self.features.items()
            if name in other.features and feature.definition() == other.features[name].definition()
        ]

    def check_follows(self, old: "Settings", learned: Collection[str]) -> None:
        """Raise `Fatal` if what was learned under `old` would be lost or misread under these.

        `learned` are the label fields that hold any example.
        """
        if learned and self.tenant_field != old.tenant_field:
            raise Fatal(_tenants_changed(old.tenant_field))
        if lost := sorted(set(learned) - self.successors(old).keys()):
            raise Fatal(_label_field_lost(lost[0], len(old.label_fields) == 1))
        for name in sorted(self.features.keys() & old.features.keys()) if learned else ():
            was, now = old.features[name], self.features[name]
            if was.definition() != now.definition():
                raise Fatal(_feature_changed(name, was, now))
        if self.model.case_sensitive != old.model.case_sensitive:
            raise Fatal(
                "model.case_sensitive has changed since the classes were learned. Change it back, "
                f"or {_START_ANEW}."
            )


def _feature_changed(name: str, was: Feature, now: Feature) -> str:
    old, new = was.definition(), now.definition()
    key = next(key for key in old | new if old.get(key) != new.get(key))
    before, after = was.model_dump()[key], now.model_dump()[key]
    learned = f"without {key}" if before is None else f"with {key} = {_in_toml(before)}"
    given = "leaves it out" if after is None else f"says {_in_toml(after)}"
    return (
        f"Feature {name!r} was learned {learned}, but the config now {given}, so its counts no "
        "longer apply. Change it back, and add the new reading beside it under another name, with "
        f"field = {name!r}; or {_START_ANEW}."
    )


def _in_toml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else repr(value)


def _tenants_changed(was: str | None) -> str:
    if was is None:
        return (
            "The model was learned without events.tenant, and does not know which tenant taught "
            f"it what. Take the key out again, or {_START_ANEW}. `streamnb train` teaches each "
            "tenant from your labelled history."
        )
    return f"The models were learned with events.tenant = {was!r}. Set it back, or {_START_ANEW}."


def _label_field_lost(name: str, was_alone: bool) -> str:
    problem = f"There is a model for the label field {name!r}, which events.label now lacks."
    rename = "Start once with only that model's field in events.label, and then add the others."
    if name == _UNKNOWN:
        return f"The model does not know the name of its label field. {rename}"
    if was_alone:
        return f"{problem} Add it to the list. Has the field been renamed? {rename}"
    return (
        f"{problem} Add it to the list. To give that model up, stop the workers and run "
        f"`streamnb forget --label {name}` with the earlier config."
    )


def half_life_of(option: float | str | None) -> HalfLife:
    if isinstance(option, str):
        return HalfLife(seconds(option), in_seconds=True)
    return HalfLife(float(option or 0), in_seconds=False)
