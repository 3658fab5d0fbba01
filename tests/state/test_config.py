"""The config file, and the environment over it."""

import pytest

from streamnb.config import load_config
from streamnb.errors import Fatal

LEAST = 'name = "tickets"\n[features]\nbody = { type = "text" }\n'


@pytest.fixture
def load(tmp_path):
    def load(text=LEAST):
        (tmp_path / "streamnb.toml").write_text(text, encoding="utf-8")
        return load_config(tmp_path / "streamnb.toml")

    return load


def test_the_defaults_follow_from_the_name(load, tmp_path):
    config = load()
    assert config.state_dir == tmp_path / "state" / "tickets"
    assert config.kafka.input_topics == ["tickets-events"]
    assert config.kafka.output_topic == "tickets-predictions"
    assert config.kafka.dead_letter_topic == "tickets-dead-letters"


@pytest.mark.parametrize(
    "line",
    [
        '"user.country" = { type = "category" }',
        '"user.country" = "category"',
        'user.country = { type = "category" }',
        'user.country = "category"',
    ],
)
def test_spellings_of_a_nested_feature(load, line):
    assert load(LEAST + line).features["user.country"].type == "category"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("[modle]", "unknown key 'modle'; the nearest known one is 'model'"),
        ("[model]\nhalflife = 5", "model: unknown key 'halflife'; the nearest known one is 'half_"),
        ('x = { type = "text", alfa = 1 }', "features.x: unknown key 'alfa'"),
        ('x = { type = "string" }', "features.x: type must be one of binary, bits,"),
        ('x = { type = "text", alpha = 0 }', "features.x.alpha: "),
        ('x = { type = "number", min = 2, max = 1 }', "features.x: min (2) is above max (1)"),
        ('label = "category"', "'label' is the label, so it cannot be a feature too"),
        ('[model]\nhalf_life = "soon"', "model.half_life: expected a duration"),
        ("[model]\nhalf_life = 0", "model.half_life: a half-life in examples is at least 1"),
        ("[labels]\nwindow = 60", 'labels.window: expected a duration such as "30s"'),
        ('[labels]\ndefault = "ok"', "labels: default applies when the window ends"),
        ("[output]\nmin_probability = 80", "output.min_probability: "),
        ('[kafka]\noutput_topic = "tickets-events"', "topic 'tickets-events' has two roles"),
        ('[http]\nlisten = "9464"', "http.listen: expected a host and port"),
        ("[model", "line 4"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(load, more, message):
    with pytest.raises(Fatal) as raised:
        load(LEAST + more + "\n")
    assert "streamnb.toml: " in str(raised.value) and message in str(raised.value)


def test_the_name_and_the_features_are_required(load):
    with pytest.raises(Fatal, match=r"name: Field required\n.*features: Field required"):
        load("")


def test_a_missing_file_says_how_to_make_one(tmp_path):
    with pytest.raises(Fatal, match=r"no config file at .*streamnb init"):
        load_config(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("KAFKA__BOOTSTRAP_SERVERS", "a:1, b:2", ["a:1", "b:2"]),
        ("KAFKA__BOOTSTRAP_SERVERS", '["a:1", "b:2"]', ["a:1", "b:2"]),
        ("KAFKA__BOOTSTRAP_SERVERS", "[::1]:9092", ["[::1]:9092"]),
        ("KAFKA__CLIENT", "librdkafka", "librdkafka"),
        ("MODEL__HALF_LIFE", "5000", 5000),
        ("MODEL__HALF_LIFE", "7d", "7d"),
        ("MODEL__CALIBRATE", "false", False),
        ("MODEL__CLASSES", '["a", "b"]', ["a", "b"]),
        ("LABELS__WINDOW", "2h", 7200),
    ],
)
def test_the_environment_overrides_one_key_and_leaves_the_rest(
    load, monkeypatch, name, value, expected
):
    monkeypatch.setenv(f"STREAMNB_{name}", value)
    config = load(LEAST + "[model]\nhalf_life = 9\nmax_classes = 3\n")
    section, key = name.lower().split("__")
    assert getattr(getattr(config, section), key) == expected
    assert config.model.max_classes == 3


@pytest.mark.parametrize("feature", ['{ type = "text" }', '"text"'])
def test_the_environment_reaches_a_feature(load, monkeypatch, feature):
    monkeypatch.setenv("STREAMNB_FEATURES__BODY__ALPHA", "0.5")
    assert load(f'name = "t"\n[features]\nbody = {feature}').features["body"].alpha == 0.5


def test_a_misspelt_variable_is_an_error(load, monkeypatch):
    monkeypatch.setenv("STREAMNB_KAFKA__BOOTSTRAP_SERVER", "a:1")
    with pytest.raises(Fatal, match="the nearest known one is 'bootstrap_servers'"):
        load()


TWO = '[events]\nlabel = ["team", "priority"]\n'


def test_a_label_fields_own_keys_replace_those_of_their_sections(load):
    config = load(
        LEAST + TWO + '[labels]\nwindow = "90m"\nconfirm = true\n[output]\nmin_probability = 0.5\n'
        '[targets.priority]\nclasses = ["low"]\ndefault = "low"\ntarget_precision = 0.9\n'
    )
    team, priority = config.by_target().values()
    assert (team.events.label, priority.events.label) == ("team", "priority")
    assert (team.model.classes, priority.model.classes) == (None, ["low"])
    assert dict(team.labels) == {"window": 5400, "default": None, "confirm": True}
    assert dict(priority.labels) == {"window": 5400, "default": "low", "confirm": False}
    assert team.output.min_probability == priority.output.min_probability == 0.5
    assert (team.output.least_familiarity, priority.output.least_familiarity) == (0, 0.05)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("[events]\nlabel = []", "events.label: expected a field's name, or a list"),
        ('[events]\nlabel = ["a", "a"]', "events.label: 'a' is listed twice"),
        ('[events]\nlabel = ["a", "body"]', "'body' is the label, so it cannot be a feature"),
        ('[events]\ntenant = "label"', "'label' is the tenant, so it cannot be the id or a label"),
        (TWO + "[targets.spam]", "targets.spam: events.label does not name this field"),
        ("[targets.label]", "targets: give events.label as a list"),
        (TWO + "[targets.team]\ntop_k = 1", "targets.team: unknown key 'top_k'; it belongs under"),
        (TWO + '[targets.team]\ndefault = "a"', "targets.team: default applies when the window"),
        (TWO + '[targets.team]\nclasses = ["a"]\nthresholds = { b = 0.5 }', "targets.team: output"),
    ],
)
def test_faults_of_tenants_and_label_fields_are_named(load, more, message):
    with pytest.raises(Fatal) as raised:
        load(LEAST + more + "\n")
    assert message in str(raised.value)
