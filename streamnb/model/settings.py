"""What a model is built from, and which changes to that it survives."""

from typing import Any

from pydantic import BaseModel

from streamnb.config import Config, Feature, ModelSection
from streamnb.errors import Fatal

_MEANING = {"type", "ngrams", "case_sensitive", "transform"}


def definition(feature: Feature) -> dict[str, Any]:
    """The options that give a feature's counts their meaning."""
    return feature.model_dump(include=_MEANING)


class Settings(BaseModel):
    features: dict[str, Feature]
    model: ModelSection
    window: float | None = None
    default: str | None = None

    @staticmethod
    def of(config: Config) -> "Settings":
        window, default = config.labels.window, config.labels.default
        default = None if default is None else str(default)
        return Settings(
            features=config.features, model=config.model, window=window, default=default
        )

    def learning(self) -> dict[str, Any]:
        """All that shapes the tables, on which every worker must agree. The rest only scores."""
        return {
            "features": {
                name: feature.model_dump(include=_MEANING | {"max_values"})
                for name, feature in self.features.items()
            },
            "model": self.model.model_dump(include={"half_life", "case_sensitive", "max_memory"}),
            "labels": [self.window, self.default],
        }

    def shared_with(self, other: "Settings") -> list[str]:
        """The features whose counts mean the same under both."""
        return [
            name
            for name, feature in self.features.items()
            if name in other.features and definition(feature) == definition(other.features[name])
        ]

    def check_follows(self, old: "Settings", learned: bool = True) -> None:
        """Raise `Fatal` if what was learned under `old` would be misread under these settings."""
        for name in sorted(self.features.keys() & old.features.keys()) if learned else ():
            was, now = definition(old.features[name]), definition(self.features[name])
            if was != now:
                key = next(key for key in was if was[key] != now.get(key))
                raise Fatal(
                    f"Feature {name!r} was learned with {key} = {was[key]!r}, but the config now "
                    f"says {now[key]!r}, so its counts no longer apply. Change it back; or remove "
                    "the feature, start once and add it again, which relearns that feature alone; "
                    "or start a new model, with another `name` or with `run --fresh`."
                )
        if self.model.case_sensitive != old.model.case_sensitive:
            raise Fatal(
                "model.case_sensitive has changed since the classes were learned. Change it back, "
                "or start a new model, with another `name` or with `run --fresh`."
            )
