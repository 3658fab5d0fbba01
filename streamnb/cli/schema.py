import json
from enum import StrEnum
from typing import Annotated

import typer

from streamnb.cli.options import DEFAULT_CONFIG, ConfigPath, read_config


class Subject(StrEnum):
    EVENT = "event"
    PREDICTION = "prediction"


def schema(
    message: Annotated[
        Subject | None, typer.Argument(help="By default both, under these two keys.")
    ] = None,
    config_path: ConfigPath = DEFAULT_CONFIG,
) -> None:
    """Print the JSON Schema of this config's events, and of predictions."""
    from streamnb.output.schema import Prediction, event_model, json_schema, prediction_model

    if message is Subject.PREDICTION and not config_path.exists():
        schemas = {Subject.PREDICTION: json_schema(Prediction)}
    else:
        config = read_config(config_path)
        models = {Subject.EVENT: event_model(config), Subject.PREDICTION: prediction_model(config)}
        schemas = {name: json_schema(model) for name, model in models.items()}
    print(json.dumps(schemas[message] if message else schemas, indent=2))
