"""What a model is built from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from streamnb.model.bayes.families.family import Family
from streamnb.model.forgetting import HalfLife


class FeatureSpec(Protocol):
    def definition(self) -> dict[str, Any]:
        """The options that give the feature's counts their meaning."""

    def family(self) -> Family: ...


@dataclass(frozen=True)
class Spec:
    features: Mapping[str, FeatureSpec]
    half_life: HalfLife
    lateness: float
    """How many seconds after its event a label may come."""
    case_sensitive: bool
    calibrate: bool
    refine: bool
    max_memory: int
    aliases: Mapping[str, str]
    """From a label to the class that it stands for, which is no alias itself."""
    listed: list[str] | None
    """The classes that may be predicted, if not all."""
