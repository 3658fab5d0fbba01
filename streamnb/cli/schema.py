import json
from enum import StrEnum
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config


class Message(StrEnum):
    EVENT = "event"
    PREDICTION = "prediction"


def schema(
    message: Annotated[
        Message | None, typer.Argument(help="By default both, under these two keys.")
    ] = None,
    config_path: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Print the JSON Schema of this config's events, and of predictions."""
    from streamnb.output.schema import Prediction, event_model, json_schema

    schemas = {Message.PREDICTION: json_schema(Prediction)}
    if message is not Message.PREDICTION:
        schemas = {Message.EVENT: json_schema(event_model(read_config(config_path)))} | schemas
    print(json.dumps(schemas[message] if message else schemas, indent=2))
