import json

import pytest
from jsonschema import Draft202012Validator

from streamnb.config import load_config
from streamnb.files import read_file
from streamnb.output import schema as documented
from streamnb.output.messages import Answer, Message, Place, Targeted, line_sources
from streamnb.output.schema import Prediction, TargetedPrediction, event_model, json_schema
from streamnb.pipeline.router import Router
from tests.cli.test_examples import EXAMPLES, FOLDER
from tests.support import Stream, classify, config_of, encoded, write_config

FEATURES = {
    "body": "text",
    "amount": {"type": "number", "min": 0, "max": 10},
    "flag": {"type": "binary", "max_values": 2},
    "bits": "bits",
    "tags": "counts",
    "user.country": "category",
    "items.name": "text",
    "model_config": "category",
}
GOOD = {
    "body": ["a", ["a", None], "", None],
    "amount": [0, 9.5, "3", " 1e0 ", "", "?", "N/A", "NaN", "null"],
    "flag": [0, 1.0, True, "Yes", "n", "1.0", "NA", [1, "no"], "[0, 1]"],
    "bits": ["0101", "", [0, 1, True], "[0, 1]"],
    "tags": [["a", 1], {"a": 2, "b": "3"}, '{"a": 1}', ""],
    "user.country": ["NA", 1, True],
    "user": [{"country": "NA"}, {}, None],
    "items": [[{"name": "a"}, {"name": "b"}], {"name": "a"}],
    "id": ["a", 1, 1.5],
    "label": ["a", 1, True, "", None],
    "w": [0, "2"],
    "at": ["2025-01-01", 0],
    "other": [{"any": ["thing"]}],
}
BAD = {
    "body": [1, {}, [1]],
    "amount": [-1, 11, "ten", True, [1]],
    "flag": [2, "maybe", [0, 1, 0], {}],
    "bits": ["012", 1, [2]],
    "tags": ["a", {"a": -1}, 1],
    "user.country": [["a"]],
    "user": [{"country": {}}],
    "id": [{}, "x" * 1025],
    "label": [[], "x" * 257],
    "w": [-1],
    "at": [True],
}


def validator(schema):
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


@pytest.mark.parametrize("cases", [GOOD, BAD], ids=["good", "bad"])
def test_the_event_schema_agrees_with_the_engine(cases):
    config = config_of(FEATURES, events={"weight": "w", "time": "at"})
    schema = validator(json_schema(event_model(config)))
    events = [{"model_config": "x", k: value} for k, values in cases.items() for value in values]
    usable = Router(config).read(list(map(encoded, events))).usable.tolist()
    for event, accepted in zip(events, usable, strict=True):
        assert schema.is_valid(event) == accepted == (cases is GOOD), event


def test_only_a_late_label_may_lack_every_feature():
    late = {"id": 1, "label": "a"}
    for labels in {}, {"window": "1h"}:
        schema = validator(json_schema(event_model(config_of(FEATURES, labels=labels))))
        assert schema.is_valid(late) == bool(labels)
        assert schema.is_valid({"user": {"country": "NA"}})
        assert not schema.is_valid({"bdoy": "x"})


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_and_their_predictions_are_valid(command, name):
    path = FOLDER / name
    schemas = json.loads(command("schema", "-c", path.with_suffix(".toml"))[1])
    config = load_config(path.with_suffix(".toml"))
    config.output.predict_labelled = True
    (rows,) = read_file(path, config)
    events, predictions = validator(schemas["event"]), validator(schemas["prediction"])
    for event in rows.events:
        events.validate(json.loads(event) if isinstance(event, bytes) else event)
    for message in classify(config, rows.events, line_sources(rows.lines)):
        predictions.validate(json.loads(message))


def test_the_prediction_schema_and_the_engine_have_the_same_fields():
    output = {"predict_labelled": True, "explain": 9, "include": ["body"]}
    event = {"id": 1, "body": "a", "amount": 1, "flag": True}
    events = [event | {"label": "a"}, {"body": "b", "amount": 2, "flag": 0, "label": "b"}, event]
    messages = Stream(FEATURES, output=output).feed(events) + Stream(FEATURES).feed([event])
    on_kafka = classify(
        config_of(FEATURES),
        [encoded(event)],
        lambda rows: [Place("topic", 0, 1)],
    )
    messages += map(json.loads, on_kafka)
    schema = json_schema(Prediction)
    for message in messages:
        validator(schema).validate(message)
        # A field that the models lack, at any depth, would be lost on the way.
        assert Prediction.model_validate(message).model_dump(exclude_unset=True) == message
    assert set().union(*messages) == set(schema["properties"]) - {"tenant"}
    assert set.intersection(*map(set, messages)) - {"source"} == set(schema["required"])


def test_an_argument_picks_one(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prediction = json.loads(command("schema", "prediction")[1])  # with no config
    write_config(tmp_path, FEATURES)
    event = json.loads(command("schema", "event")[1])
    assert json.loads(command("schema")[1]) == {"event": event, "prediction": prediction}
    assert set(FEATURES) < set(event["properties"])


def test_the_schema_describes_the_fields_that_are_published():
    described = Prediction, TargetedPrediction, documented.Answer
    for model, struct in zip(described, (Message, Targeted, Answer), strict=True):
        assert set(model.model_fields) == set(struct.__struct_fields__)
