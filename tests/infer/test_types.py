import json
import uuid

import pytest

from tests.infer.support import Inferred, rows_of, save

WORDS = "card payment late refund why my the is not working please help account".split()  # noqa: SIM905
NUMBER, LOG = {"type": "number"}, {"type": "number", "transform": "log"}
CATEGORY, POOLED = {"type": "category"}, {"type": "category", "smoothing": "pooled"}
TEXT, BINARY, BITS, COUNTS = ({"type": kind} for kind in ("text", "binary", "bits", "counts"))

TYPED = {
    "body": (TEXT, lambda r, *_: " ".join(r.choices(WORDS, k=8))),
    "subject": (TEXT, lambda r, *_: " ".join(r.choices(WORDS, k=3))),
    "chinese": (TEXT, lambda r, *_: "".join(r.choices("我的卡还没有到退款什么时候", k=12))),
    "link": (TEXT, lambda r, i, _: f"https://shop.example/{r.choice(WORDS)}/{i}"),
    "city": (CATEGORY, lambda r, *_: r.choice(["New York", "Los Angeles", "北京市", "Oslo"])),
    "country": (CATEGORY, lambda r, *_: r.choice(["NA", "NO", "DE"])),
    "merchant_id": (POOLED, lambda r, *_: r.randrange(100)),
    "zip": (POOLED, lambda r, *_: f"{r.randrange(100_000):05}"),
    "branch": (CATEGORY, lambda r, *_: f"{r.randrange(20):03}"),
    "response": (CATEGORY, lambda r, *_: r.choice([200, 301, 404, 500])),
    "age": (NUMBER, lambda r, *_: r.randint(18, 80)),
    "year": (NUMBER, lambda r, *_: r.randint(1990, 2024)),
    "salary": (NUMBER, lambda r, *_: 1000 * r.randint(30, 90)),
    "pack": (NUMBER, lambda r, *_: r.choice([10, 100, 1000])),
    "height": (NUMBER, lambda r, i, _: "N/A" if i % 5 == 0 else round(r.gauss(170, 9), 1)),
    "amount": (LOG, lambda r, *_: round(r.lognormvariate(4, 1.5), 2)),
    "balance": (LOG, lambda r, *_: round(r.choice([-1, 1]) * r.lognormvariate(4, 2), 2)),
    "member": (BINARY, lambda r, *_: r.choice(["Yes", "no", "?"])),
    "active": (BINARY, lambda r, *_: r.random() < 0.5),
    "pattern": (BITS, lambda r, *_: "".join(r.choices("01", k=6))),
    "flags": (BINARY, lambda r, *_: r.choices([0, 1], k=5)),
    "history": (BITS, lambda r, *_: r.choices([0, 1], k=r.randint(1, 9))),
    "tags": (COUNTS, lambda r, *_: r.sample(WORDS, r.randint(0, 3))),
    "bag": (COUNTS, lambda r, *_: {word: r.randint(1, 4) for word in r.sample(WORDS, 3)}),
}
LEFT_OUT = {
    "ticket_id": ("an id", lambda r, i, _: f"T-{i}"),
    "token": ("an id", lambda r, *_: str(uuid.UUID(int=r.getrandbits(128)))),
    "row": ("an id", lambda r, i, _: i + 1),
    "created_at": ("a time", lambda r, i, _: f"2024-03-{i % 28 + 1:02}T10:00:{i % 60:02}Z"),
    "seen": ("a time", lambda r, i, _: 1_700_000_000_000 + 5000 * i),
    "due": ("a time", lambda r, i, _: f"{i % 28 + 1:02}.03.2024"),
    "day": ("a date", lambda r, i, _: 20240301 + i % 28),
    "version": ("always the same", lambda *_: "v2"),
    "notes": ("always empty", lambda *_: ""),
    "price": ("without the unit", lambda r, *_: f"${r.uniform(1, 99):.2f}"),
    "embedding": ("measurements", lambda r, *_: [r.random() for _ in range(4)]),
    "team": ("gives the label away", lambda r, i, y: "risk" if (y == "fraud") ^ (i == 7) else "a"),
    "refund": ("gives the label away", lambda r, i, y: r.uniform(1, 9) if y == "fraud" else None),
    "closing": ("spells out the label", lambda r, i, y: f"closed as {y} after {i} days"),
    "score": ("gives the label away", lambda r, i, y: r.random() + (y == "fraud")),
}


@pytest.fixture(scope="module", params=["jsonl", "csv"])
def inferred(request, tmp_path_factory):
    rows = rows_of(**{name: make for name, (_, make) in (TYPED | LEFT_OUT).items()})
    if request.param == "csv":
        rows = [
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
            for row in rows
        ]
    return Inferred(save(tmp_path_factory.mktemp("types"), rows, request.param))


@pytest.mark.parametrize("name", TYPED)
def test_a_field_gets_its_type(inferred, name):
    assert inferred.features.get(name) == TYPED[name][0], inferred.comment(name)


@pytest.mark.parametrize("name", LEFT_OUT)
def test_a_field_is_left_out_with_the_reason(inferred, name, request):
    if request.node.callspec.id == "csv-price":  # a table's amounts lose their currency sign
        assert inferred.features[name] == {"type": "number"}
        return
    assert name not in inferred.features
    assert LEFT_OUT[name][0] in inferred.comment(name)


def test_the_config_reads_every_row_of_its_sample(inferred):
    assert inferred.events == {"label": "label", "id": "ticket_id", "time": "created_at"}
    assert inferred.evaluate()["examples"] == 400


def test_nested_objects_and_lists_of_them_give_dotted_paths(tmp_path):
    rows = rows_of(
        user=lambda r, *_: {"age": r.randint(18, 80), "home": {"country": r.choice("ABC")}},
        items=lambda r, *_: [
            {"sku": r.choice(WORDS), "review": " ".join(r.choices(WORDS, k=6))}
            for _ in range(r.randint(0, 3))
        ],
    )
    rows = [{"outcome": {"label": row.pop("label")}} | row for row in rows]
    inferred = Inferred(save(tmp_path, rows), label="outcome.label")
    assert inferred.features == {
        "signal": NUMBER,
        "user.age": NUMBER,
        "user.home.country": CATEGORY,
        "items.sku": COUNTS,
        "items.review": TEXT,
    }
    assert inferred.evaluate()["examples"] == 400


def test_a_dirty_cell_does_not_change_the_type(tmp_path):
    rows = rows_of(member=TYPED["member"][1], amount=TYPED["amount"][1])
    rows[3]["amount"], rows[9]["member"] = "twelve", "maybe"
    inferred = Inferred(save(tmp_path, rows, "csv"))
    assert (inferred.features["amount"], inferred.features["member"]) == (LOG, BINARY)
    assert '1 row would be refused, for a value such as "twelve"' in inferred.comment("amount")
    assert inferred.evaluate()["examples"] == 398


def test_the_trial_finds_codes_that_look_like_amounts(tmp_path):
    rows = rows_of(1000, desk=lambda r, i, y: 2 * r.randrange(8) + ((y == "ok") ^ (i % 9 == 0)))
    assert Inferred(save(tmp_path, rows)).features["desk"] == CATEGORY


def test_the_trial_finds_that_word_order_matters(tmp_path):
    rows = rows_of(body=lambda r, i, y: f"today {'we paid them' if y == 'ok' else 'them paid we'}")
    for row in rows:
        row["body"] += f" {row['signal']}"
    assert Inferred(save(tmp_path, rows)).features["body"] == TEXT | {"ngrams": 2}


def test_a_strong_feature_is_no_leak(tmp_path):
    rows = rows_of(device=lambda r, i, y: "ab"[(y == "ok") ^ (i % 15 == 0)])
    assert Inferred(save(tmp_path, rows)).features["device"] == CATEGORY


def test_a_lone_feature_stays_though_it_tells_the_label(tmp_path):
    rows = [{"label": row["label"], "colour": row["label"][0]} for row in rows_of()]
    inferred = Inferred(save(tmp_path, rows))
    assert inferred.features == {"colour": CATEGORY}
    assert "known before the label" in inferred.comment("colour")
