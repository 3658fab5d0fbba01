"""The configuration: one TOML file, overridden by the environment."""

from streamnb.config.learning import (
    EventsSection,
    LabelsSection,
    ModelSection,
    OutputSection,
    TargetSection,
)
from streamnb.config.loading import load_config
from streamnb.config.serving import TopicName
from streamnb.config.whole import Config

__all__ = [
    "Config",
    "EventsSection",
    "LabelsSection",
    "ModelSection",
    "OutputSection",
    "TargetSection",
    "TopicName",
    "load_config",
]
