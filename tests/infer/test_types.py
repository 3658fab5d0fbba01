import json
import uuid

import pytest

from streamnb.infer import sample
from tests.infer.support import Inferred, rows_of, save

WORDS = "card payment late refund why my the is not working please help account".split()  # noqa: SIM905
NUMBER, CATEGORY = {"type": "number"}, {"type": "category"}
TEXT, BINARY, BITS, COUNTS = ({"type": kind} for kind in ("text", "binary", "bits", "counts"))

TYPED = {
    "body": (TEXT, lambda r, *_: " ".join(r.choices(WORDS, k=8))),
    "subject": (TEXT, lambda r, *_: " ".join(r.choices(WORDS, k=3))),
    "chinese": (TEXT, lambda r, *_: "".join(r.choices("我的卡还没有到退款什么时候", k=12))),
    "link": (TEXT, lambda r, i, _: f"https://shop.example/{r.choice(WORDS)}/{i}"),
    "city": (CATEGORY, lambda r, *_: r.choice(["New York", "Los Angeles", "北京市", "Oslo"])),
    "country": (CATEGORY, lambda r, *_: r.choice(["NA", "NO", "DE"])),
    "merchant_id": (CATEGORY, lambda r, *_: r.randrange(100)),
    "zip": (CATEGORY, lambda r, *_: f"{r.randrange(100_000):05}"),
    "branch": (CATEGORY, lambda r, *_: f"{r.randrange(20):03}"),
    "build": (CATEGORY, lambda r, *_: f"2.{r.randrange(25)}"),
    "fee": (CATEGORY, lambda r, *_: 0 if r.random() < 0.9 else round(r.uniform(1, 99), 2)),
    "age": (NUMBER, lambda r, *_: r.randint(18, 80)),
    "year": (NUMBER, lambda r, *_: r.randint(1990, 2024)),
    "salary": (NUMBER, lambda r, *_: 1000 * r.randint(30, 90)),
    "pack": (NUMBER, lambda r, *_: r.choice([10, 100, 1000])),
    "height": (NUMBER, lambda r, i, _: "N/A" if i % 5 == 0 else round(r.gauss(170, 9), 1)),
    "amount": (NUMBER, lambda r, *_: round(r.lognormvariate(4, 1.5), 2)),
    "balance": (NUMBER, lambda r, *_: round(r.choice([-1, 1]) * r.lognormvariate(4, 2), 2)),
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
def test_a_field_is_left_out_with_the_reason(inferred, name):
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


@pytest.mark.parametrize(
    ("suffix", "usual", "odd"),
    [
        ("csv", lambda r: r.choice([0, 1]), 3),
        ("jsonl", lambda r: r.choice([0, 1]), 3),
        ("csv", lambda r: r.choice(["yes", "no"]), "maybe"),
        ("csv", lambda r: r.randrange(10), "10+"),
        ("csv", lambda r: round(r.uniform(1, 999), 2), ">999"),
        ("csv", lambda r: "".join(r.choices("01", k=4)), "01x1"),
        ("jsonl", lambda r: r.choices([0, 1], k=3), [0, 2, 1]),
        ("jsonl", lambda r: r.sample(WORDS, 2), "refund"),
        ("jsonl", lambda r: r.choice(WORDS), ["late", "refund"]),
        ("jsonl", lambda r: f"the {r.choice(WORDS)} is not working", 404),
    ],
)
def test_odd_values_of_one_class_cost_no_rows(tmp_path, suffix, usual, odd):
    rows = rows_of(x=lambda r, *_: usual(r))
    for row in [row for row in rows if row["label"] == "fraud"][:6]:
        row["x"] = odd
    inferred = Inferred(save(tmp_path, rows, suffix))
    assert "x" in inferred.features
    assert inferred.evaluate()["examples"] == 400


def test_a_field_that_no_type_reads_costs_no_rows(tmp_path):
    inferred = Inferred(save(tmp_path, rows_of(60, x=lambda r, i, _: i % 5 if i % 4 else [7])))
    assert "mixes single values with lists or objects" in inferred.comment("x")
    assert inferred.evaluate()["examples"] == 60


def test_a_flag_is_ready_for_values_that_the_sample_missed(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "MOST_KEPT", 50)
    rows = rows_of(retries=lambda r, i, _: 2 if i == 200 else r.randrange(2))
    inferred = Inferred(save(tmp_path, rows))
    assert "as far as the sample shows" in inferred.comment("retries")
    assert inferred.evaluate()["examples"] == 400


def test_a_slip_among_measurements_does_not_change_their_type(tmp_path):
    rows = rows_of(amount=TYPED["amount"][1])
    rows[3]["amount"] = "twelve"
    inferred = Inferred(save(tmp_path, rows, "csv"))
    assert inferred.features["amount"] == NUMBER
    assert '1 row would be refused, for a value such as "twelve"' in inferred.comment("amount")
    assert inferred.evaluate()["examples"] == 399


def test_repeated_columns_of_flags_are_read(tmp_path):
    path = tmp_path / "sample.csv"
    lines = [f"{row['label']},{i % 2},{i % 3 % 2}" for i, row in enumerate(rows_of(40))]
    path.write_text("\n".join(["label,seen,seen", *lines]))
    assert Inferred(path).evaluate()["examples"] == 40


def test_amounts_with_a_currency_sign_are_numbers_only_in_a_table(tmp_path):
    rows = rows_of(60, price=lambda r, *_: f"${r.uniform(1, 99):.2f}")
    assert Inferred(save(tmp_path, rows, "csv")).features["price"] == NUMBER
    assert "without the unit" in Inferred(save(tmp_path, rows)).comment("price")


def test_a_strong_feature_is_no_leak(tmp_path):
    rows = rows_of(device=lambda r, i, y: "ab"[(y == "ok") ^ (i % 15 == 0)])
    assert Inferred(save(tmp_path, rows)).features["device"] == CATEGORY


def test_a_lone_feature_stays_though_it_tells_the_label(tmp_path):
    rows = [{"label": row["label"], "colour": row["label"][0]} for row in rows_of()]
    inferred = Inferred(save(tmp_path, rows))
    assert inferred.features == {"colour": CATEGORY}
    assert "known before the label" in inferred.comment("colour")


def test_a_column_called_id_that_names_no_row_is_not_the_id(tmp_path):
    rows = rows_of(id=lambda r, *_: r.randrange(8), ticket=lambda r, i, _: f"T-{i}")
    inferred = Inferred(save(tmp_path, rows, "csv"))
    assert (inferred.events["id"], inferred.evaluate()["examples"]) == ("ticket", 400)
