"""The OpenAPI description of `/predict`, with the events of one config."""

from importlib.metadata import version
from typing import Any

from streamnb.config import Config
from streamnb.errors import Reason
from streamnb.http.predictor import MOST_EVENTS
from streamnb.output.schema import Absent, JsonObject, event_model, json_schema, prediction_model

_SCHEMAS = "#/components/schemas/"
_FAILURES = {
    "400": "The body is not JSON.",
    "401": "The token is missing or wrong.",
    "403": "There is no token, and the Host header is not loopback.",
    "408": "The body came too slowly.",
    "413": "The body, the list or a value is too large.",
    "422": "An event would have been a dead letter.",
    "503": "There is no model yet.",
}


class Problem(JsonObject):
    """Why there is no prediction."""

    message: str
    reason: Reason | Absent = None
    """For a bad event, the code that its dead letter would have."""
    index: int | Absent = None
    """The place of the first bad event in a list."""


def describe(config: Config, secured: bool) -> dict[str, Any]:
    schemas: dict[str, Any] = {}
    prediction = prediction_model(config)
    for model in event_model(config), prediction, Problem:
        schema = _relinked(json_schema(model))
        del schema["$schema"]
        schemas |= schema.pop("$defs", {}) | {model.__name__: schema}
    answer = _json(_one_or_many(prediction.__name__))
    responses = {"200": {"description": "In the order asked.", **answer}}
    for code, meaning in _FAILURES.items():
        responses[code] = {"description": meaning, **_json({"$ref": f"{_SCHEMAS}Problem"})}
    predict = {
        "operationId": "predict",
        "summary": "Score one event or a list. Nothing is learned.",
        "requestBody": {"required": True, **_json(_one_or_many("Event"))},
        "responses": responses,
        "security": [{"token": []}] if secured else [],
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"streamnb: {config.name}", "version": version("streamnb")},
        "paths": {"/predict": {"post": predict}},
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _one_or_many(name: str) -> dict[str, Any]:
    one = {"$ref": _SCHEMAS + name}
    return {"oneOf": [one, {"type": "array", "items": one, "maxItems": MOST_EVENTS}]}


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _relinked(schema: Any) -> Any:
    """OpenAPI keeps among its components what JSON Schema keeps under `$defs`."""
    match schema:
        case dict():
            return {key: _relinked(value) for key, value in schema.items()}
        case list():
            return list(map(_relinked, schema))
        case str() if schema.startswith("#/$defs/"):
            return _SCHEMAS + schema.removeprefix("#/$defs/")
    return schema
