"""What one tenant, or a flood of them, can do to the others."""

import pytest

from streamnb.errors import Reason
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Key, Models
from tests.support import Stream

TENANT = {"tenant": "account"}


def reasons(stream):
    return [(line, fault.reason) for line, fault in stream.dead_letters]


def example(tenant, body="hello", **labels):
    return {"account": tenant, "body": body} | (labels or {"label": "a"})


def test_a_record_must_name_its_tenant():
    stream = Stream({"body": "text"}, events=TENANT)
    stream.feed([{"body": "a"}, example(""), example(["a"]), None, example("x" * 2000)])
    assert [reason for _, reason in reasons(stream)] == [
        Reason.NO_TENANT,
        Reason.NO_TENANT,
        Reason.WRONG_TYPE,
        Reason.TOO_LARGE,
    ]


@pytest.mark.parametrize("size", [1, 100])
def test_only_an_example_takes_a_tenants_place(size):
    stream = Stream({"body": "text"}, events=TENANT, model={"max_tenants": 2})
    questions = [{"account": name, "body": "hello"} for name in ("x", "y", "z", "a")]
    events = [*questions, example("a"), example("b"), example("c"), *questions]
    answers = [p["prediction"] for p in stream.feed(events, size)]
    assert answers == [None, None, None, None, "a"]
    assert reasons(stream) == [(line, Reason.TOO_MANY_TENANTS) for line in (7, 8, 9, 10)]
    assert stream.models.tenants == {"a", "b"}


def test_a_late_label_cannot_pass_max_tenants():
    sections = {"model": {"max_tenants": 1}, "labels": {"window": "1h"}}
    stream = Stream({"body": "text"}, events=TENANT, **sections)
    stream.feed([{"account": name, "id": 1, "body": "hello"} for name in "ab"])
    stream.feed([{"account": name, "id": 1, "label": "x"} for name in "ab"])
    assert reasons(stream) == [(4, Reason.TOO_MANY_TENANTS)]
    assert stream.models.tenants == {"a"}


def test_a_dead_letter_teaches_none_of_its_fields():
    events = {"label": ["team", "priority"]}
    stream = Stream({"body": "text"}, events=events, model={"max_classes": 1})
    stream.feed([example("", team="a", priority=each) for each in ("low", "high", ["low"])])
    assert reasons(stream) == [(2, Reason.TOO_MANY_CLASSES), (3, Reason.WRONG_TYPE)]
    assert stream.models.examples == 2


def test_a_huge_tenant_shrinks_and_the_small_ones_do_not():
    budget = 8 << 20
    stream = Stream({"body": "text"}, events=TENANT, model={"max_memory": budget})
    small = [example(f"t{n}", f"w{k} w{n}", label=f"c{k}") for n in range(20) for k in range(3)]
    questions = [{"account": f"t{n}", "body": "w1"} for n in range(20)]
    stream.feed(small)
    before = [p["probabilities"] for p in stream.feed(questions)]
    for start in range(0, 200_000, 20_000):
        texts = [" ".join(f"u{start + 20 * n + k}" for k in range(20)) for n in range(1000)]
        stream.feed([example("huge", text, label=f"c{n % 2}") for n, text in enumerate(texts)])
        assert stream.models.nbytes <= budget
    assert [p["probabilities"] for p in stream.feed(questions)] == before
    huge = stream.models.to_read(Key("huge", "label"))
    assert huge.examples == 10_000 and 1000 < huge.sizes()["body"].values < 200_000


@pytest.mark.parametrize("fill", [0.8, 1.3])
def test_small_models_shrink_only_once_packed_ones_fill_the_memory(fill):
    budget, words = 4 << 20, 800
    stream = Stream({"body": "text"}, events=TENANT, model={"max_memory": budget})
    texts = [" ".join(f"u{start + k}" for k in range(20)) for start in range(0, words, 20)]
    stream.feed([example("usual", text, label=f"c{n % 2}") for n, text in enumerate(texts)])
    stream.feed([example("tiny")])
    usual, tiny = stream.snapshot().parts.values()
    assert usual.summary.nbytes < budget / 16
    keys = [Key(f"t{n}", "label") for n in range(int(fill * budget / len(usual.packed())))]
    models = Models(stream.models.settings, dict.fromkeys(keys, usual) | {Key("z", "label"): tiny})
    for key in keys[:20]:
        models.to_read(key)
    parts = models.frozen()
    assert models.nbytes <= budget
    assert parts[Key("z", "label")] is tiny
    assert {parts[key].summary.examples for key in keys} == {len(texts)}
    assert any(parts[key].summary.nbytes < usual.summary.nbytes for key in keys) == (fill > 1)


def test_a_packed_model_that_only_answers_is_not_packed_again():
    stream = Stream({"body": "text"}, events=TENANT, model={"max_memory": 1 << 20})
    stream.feed([example(f"t{n}") for n in range(100)])
    before = stream.snapshot().parts
    stream.feed([{"account": f"t{n}", "body": "hello"} for n in range(100)])
    assert stream.snapshot().parts == before


def test_a_snapshot_keeps_its_moment_and_reuses_what_is_unchanged():
    stream = Stream({"body": "text"}, events=TENANT)
    stream.feed([example("a"), example("b")])
    first = stream.snapshot()
    stream.feed([example("a"), {"account": "b", "body": "hello"}])
    second = stream.snapshot()
    a, b = first.parts
    assert first.parts[b] is second.parts[b] and first.parts[a] is not second.parts[a]
    stored = [Snapshot.decode(b"".join(each.encode())).models() for each in (first, second)]
    assert [models.to_read(a).examples for models in stored] == [1, 2]
