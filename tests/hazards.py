"""Labels as they really come: sorted, in runs, rare, wrong and retracted, late, to many workers."""

import random

import numpy as np

from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from tests.datasets import FEATURES, banking77_as_filed
from tests.protocols import events_of, held_out, through
from tests.support import config_of

_ROUND = 200  # events at a time
_LATE = {"labels": {"window": "1h"}, "events": {"retract": "undo"}}


class Desk:
    """Workers that share a model. With `late`, each label follows its event in its own record."""

    def __init__(self, features, workers=1, late=False, **sections):
        self._late, self._next_id = late, 0
        if late:
            sections["events"] = _LATE["events"] | sections.get("events", {})
            sections["labels"] = _LATE["labels"]
        sections["output"] = {"predict_labelled": not late} | sections.get("output", {})
        config = config_of(features, **sections)
        self._group = [Offline(Router(config)) for _ in range(workers)]

    def teach(self, events):
        """Returns each event's prediction, with its id."""
        given = []
        for start in range(0, len(events), _ROUND):
            rows = self._numbered(events[start : start + _ROUND])
            if self._late:
                made = through(self._group, [row | {"label": None} for row in rows])
                through(self._group, [{"id": row["id"], "label": row["label"]} for row in rows])
            else:
                made = through(self._group, rows)
            given += [made[row["id"]] for row in rows]
        return given

    def retract(self, predictions):
        through(self._group, [{"id": each["id"], "undo": True} for each in predictions])

    def ask(self, events):
        rows = self._numbered([event | {"label": None} for event in events])
        return list(through(self._group[:1], rows).values())

    def accuracy(self, events):
        return share_right(self.ask(events), events)

    def _numbered(self, events):
        self._next_id += len(events)
        return [event | {"id": self._next_id - len(events) + k} for k, event in enumerate(events)]


def share_right(predictions, events):
    pairs = zip(predictions, events, strict=True)
    return np.mean([made["prediction"] == event["label"] for made, event in pairs])


def in_sorted_days(events, day):
    days = (events[start : start + day] for start in range(0, len(events), day))
    return [event for each in days for event in sorted(each, key=lambda event: event["label"])]


def sorted_days_loss(name, day=2000, **desk):
    """The accuracy that is lost when each day's labels come sorted by class."""
    learned, tests = held_out(name)
    learned = learned[: len(learned) // day * day]  # it ends in a whole run
    shuffled, ordered = Desk(FEATURES[name], **desk), Desk(FEATURES[name], **desk)
    shuffled.teach(learned)
    ordered.teach(in_sorted_days(learned, day))
    return shuffled.accuracy(tests) - ordered.accuracy(tests)


def precision_after_sorted_days(name="adult", day=2000, **desk):
    """Each day of the second half is answered at a target of 0.95, before its labels come."""
    events, answers = events_of(name), []
    model = Desk(FEATURES[name], output={"target_precision": 0.95}, **desk)
    for start in range(0, len(events), day):
        today = events[start : start + day]
        if start >= len(events) // 2:
            answers += [
                pair for pair in zip(model.ask(today), today, strict=True) if pair[0]["prediction"]
            ]
        model.teach(in_sorted_days(today, day))
    return share_right(*zip(*answers, strict=True))


def banking77_wholly_sorted(**desk):
    model = Desk(FEATURES["banking77"], **desk)
    model.teach(banking77_as_filed("train"))
    return model.accuracy(banking77_as_filed("test"))


def wholly_sorted_loss(name, **desk):
    """The accuracy that is lost when 4,000 labels come sorted by class, in the worse direction."""
    learned, tests = held_out(name)
    ascending = in_sorted_days(learned[:4000], 4000)
    models = [Desk(FEATURES[name], **desk) for _ in range(3)]
    for model, events in zip(models, [learned[:4000], ascending, ascending[::-1]], strict=True):
        model.teach(events)
    shuffled, *ordered = (model.accuracy(tests[:2000]) for model in models)
    return shuffled - min(ordered)


def xor_in_runs(run, **desk):
    """Synthetic: the label is whether two numbers have the same sign."""
    points = np.random.default_rng(0).uniform(-1, 1, (8000, 2)).tolist()
    events = [{"x": x, "y": y, "label": str(x * y > 0)} for x, y in points]
    model = Desk({"x": "number", "y": "number"}, **desk)
    model.teach(in_sorted_days(events[:6000], 2 * run))
    return model.accuracy(events[6000:])


PAYMENT = {"amount": {"type": "number", "transform": "log"}, "risk": "number", "kind": "category"}


def payments(n, rate, seed, apart=2.5):
    """Synthetic. Fraud lies `apart` standard deviations off in two numbers, and favours a kind."""
    draw = np.random.default_rng(seed)
    fraud = draw.random(n) < rate
    amount, risk = draw.normal(apart * fraud, size=(2, n)).round(3)
    kind = np.where(draw.random(n) < 0.5 * fraud, 0, draw.integers(8, size=n))
    columns = np.exp(amount + 4).round(2).tolist(), risk.tolist(), kind.tolist(), fraud.tolist()
    return [
        {"amount": a, "risk": r, "kind": k, "label": "fraud" if f else "ok"}
        for a, r, k, f in zip(*columns, strict=True)
    ]


def errors_after_a_seed(seeded, **desk):
    """In the second 50,000 payments with 0.2% fraud, after 20,000 balanced ones or none."""
    model, live = Desk(PAYMENT, **desk), payments(100_000, 0.002, seed=1)
    model.teach(payments(20_000 * seeded, 0.5, seed=0))
    return round(50_000 * (1 - share_right(model.teach(live)[50_000:], live[50_000:])))


def daily_recalls(chargebacks_first, days=8, day=50_000, **desk):
    """Of fraud at a threshold of 0.2, after each day from the third, with one payment in 5,000."""
    model = Desk(PAYMENT, output={"thresholds": {"fraud": 0.2}}, **desk)
    frauds, recalls = payments(1000, 1, seed=99), []
    for number in range(days):
        today = payments(day, 1 / 5000, seed=number)
        model.teach(in_sorted_days(today, day) if chargebacks_first else today)
        recalls.append(model.accuracy(frauds))
    return recalls[2:]


def spam_recall_after_wrong_labels(wrong, **desk):
    learned, tests = events_of("sms")[:3000], events_of("sms")[3000:]
    spam = [event for event in tests if event["label"] == "spam"]
    model = Desk(FEATURES["sms"], **desk)
    model.teach([*learned, *(event | {"label": "ham"} for event in spam[:wrong])])
    return model.accuracy(spam[50:])


def retracted_loss(name, wrong=300, between=0, workers=1, most=None):
    """What wrong labels cost once all are retracted, `between` right ones later."""
    learned, tests = held_out(name)
    learned = learned[:most]
    draw, classes = random.Random(0), sorted({event["label"] for event in learned})
    bad = [
        event | {"label": draw.choice([label for label in classes if label != event["label"]])}
        for event in learned[:wrong]
    ]
    clean, spoilt = (Desk(FEATURES[name], workers, late=True) for _ in range(2))
    clean.teach(learned[wrong:])
    spoilt.teach(learned[wrong : len(learned) - between])
    taught = spoilt.teach(bad)
    spoilt.teach(learned[len(learned) - between :])
    spoilt.retract(taught)
    return clean.accuracy(tests) - spoilt.accuracy(tests)


def downsampled_ratio(**desk):
    """The mean probability of fraud over its rate, after learning one `ok` in 50 at weight 50."""
    events = payments(150_000, 0.01, seed=0, apart=1.0)
    kept = [e | {"w": 50} for e in events[::50] if e["label"] == "ok"]
    kept += [e for e in events if e["label"] == "fraud"]
    random.Random(0).shuffle(kept)
    model = Desk(PAYMENT, events={"weight": "w"}, **desk)
    model.teach(kept)
    live = model.ask(payments(10_000, 0.01, seed=1, apart=1.0))
    return np.mean([each["probabilities"]["fraud"] for each in live]) / 0.01
