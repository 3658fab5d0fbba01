"""The part of the config that a model is built from, and which changes to it a model survives."""

from typing import Any

from pydantic import BaseModel

from streamnb.config import Config, EventsSection, ModelSection
from streamnb.errors import Fatal
from streamnb.features import Feature
from streamnb.model.forgetting import HalfLife
from streamnb.model.spec import Spec
from streamnb.options import seconds

_START_ANEW = "start a new model, with another `name` or with `train --fresh`"


class Settings(BaseModel):
    features: dict[str, Feature]
    model: ModelSection
    window: float | None = None
    default: str | None = None
    confirm: bool = False
    events: EventsSection | None = None
    """Only remembered, for whoever loads a snapshot without its config. Format 1 lacks it."""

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
        )

    def spec(self) -> Spec:
        model = self.model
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
        return {
            "features": features,
            "model": self.model.model_dump(include={"case_sensitive", "max_memory", "refine"}),
            "half_life": half_life_of(self.model.half_life),
            "aliases": self.model.final_aliases(),
            "labels": [self.window, self.default, self.confirm],
        }

    def shared_with(self, other: "Settings") -> list[str]:
        """The features whose counts mean the same under both."""
        return [
            name
            for name, feature in self.features.items()
            if name in other.features and feature.definition() == other.features[name].definition()
        ]

    def check_follows(self, old: "Settings", learned: bool = True) -> None:
        """Raise `Fatal` if what was learned under `old` would be misread under these settings."""
        for name in sorted(self.features.keys() & old.features.keys()) if learned else ():
            was, now = old.features[name].definition(), self.features[name].definition()
            if was != now:
                key = next(key for key in was | now if was.get(key) != now.get(key))
                raise Fatal(
                    f"Feature {name!r} was learned with {key} = {was.get(key)!r}, but the config "
                    f"now says {now.get(key)!r}, so its counts no longer apply. Change it back, "
                    f"and add the new reading beside it under another name, with field = {name!r}; "
                    f"or {_START_ANEW}."
                )
        if self.model.case_sensitive != old.model.case_sensitive:
            raise Fatal(
                "model.case_sensitive has changed since the classes were learned. Change it back, "
                f"or {_START_ANEW}."
            )


def half_life_of(option: float | str | None) -> HalfLife:
    if isinstance(option, str):
        return HalfLife(seconds(option), in_seconds=True)
    return HalfLife(float(option or 0), in_seconds=False)
