import random
from html.parser import HTMLParser

import pytest

from streamnb.evaluation.clues import clues_to_classes
from streamnb.evaluation.page import page
from tests.evaluation.support import fed, synthetic

ODD = ["<script>a()</script>", r"$\frac{$ & --></svg>", "退款\x1b[31m"]


class Page(HTMLParser):
    def __init__(self, evaluation):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        [result] = evaluation.finish()
        self.feed(page("Evaluation", [(result, evaluation.clues(result))]))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append((self.tags[-1] if self.tags else "", data))


def test_the_page_stands_alone_and_users_text_stays_text():
    events = [event | {"<b>": f"<img src={event['label']}>"} for event in synthetic(200, ODD)]
    shown = Page(fed([*events, {"x": "<img src=x>"}], {"x": "number", "<b>": "category"}))
    assert shown.tags.count("svg") == 6
    assert not {"script", "img", "link"} & set(shown.tags)
    assert all(link.startswith(("#", "data:")) for link in shown.links)
    for label in [*ODD[:2], r"退款\x1b[31m"]:
        assert ("text", label) in shown.texts
        assert ("td", label) in shown.texts


def test_one_example_makes_a_page():
    assert ("b", "0.0%") in Page(fed(synthetic(1))).texts


@pytest.mark.parametrize("model", [{}, {"half_life": 10}])
def test_clues_of_every_type(model):
    rng = random.Random(0)
    events = [
        {
            "label": "ab"[k],
            "text": f"the {('hello', 'winner')[k]}",
            "amount": (10, 1000)[k] * rng.uniform(0.999, 1.001),
            "flags": [1, k],
            "bits": ("0001", "0111")[k],
        }
        for k in [0, 1] * 1000
    ]
    amount = {"type": "number", "transform": "log"}
    features = {"text": "text", "amount": amount, "flags": "binary", "bits": "bits"}
    learned = fed(events, features, model=model).model()
    clues = clues_to_classes(learned, learned.spec.features)
    found = {clue.feature: (clue.value, clue.detail) for clue in clues["b"]}
    assert found["amount"] == ("higher", "1,000 vs 10")
    values = sorted(clue.value for clue in clues["b"])
    assert values == ["1s", "higher", "winner", "yes at [1]"]


def test_precision_and_coverage_stand_apart_only_if_something_was_withheld():
    assert ("span", "Coverage") not in Page(fed(synthetic(200))).texts
    shown = Page(fed(synthetic(200), output={"min_probability": 0.8})).texts
    cards = [text for tag, text in shown if tag == "span"]
    assert cards[:3] == ["Precision", "Coverage", "Accuracy"]
    assert ("i", "no prediction") not in shown
