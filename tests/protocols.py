"""How accuracy is measured on the public data, for the tests' floors and the benchmarks alike."""

import random
from collections import Counter
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from msgspec.json import decode, encode

from streamnb.pipeline.engine import BATCH_ROWS, Engine
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.state.lesson import Lesson, parts_of
from streamnb.state.progress import Advance
from tests.datasets import FEATURES, LOAD, banking77_as_filed
from tests.support import config_of, router_of, train

_ROUND = 50  # tickets that are routed at a time
PASTED_LOG = " ".join(f"worker {n % 97} timed out at 0x{n:x} error" for n in range(25_000))


class Marks(NamedTuple):
    """For each event, how its prediction fared."""

    right: np.ndarray
    answered: np.ndarray
    confidences: np.ndarray
    losses: np.ndarray

    @property
    def accuracy(self):
        return self.right.mean()

    @property
    def log_loss(self):
        return np.nanmean(self.losses)

    @property
    def calibration_error(self):
        given = ~np.isnan(self.confidences)
        confidences, right = self.confidences[given], self.right[given]
        bins = np.minimum(confidences * 15, 14).astype(int)
        return np.abs(np.bincount(bins, confidences - right)).sum() / given.sum()

    def routable(self, precision):
        """The largest share of the most confident predictions that is right this often."""
        hits = np.cumsum(self.right[np.argsort(-self.confidences)])
        counts = np.arange(1, len(hits) + 1)
        return counts[hits >= precision * counts].max(initial=0) / len(hits)


@cache
def events_of(name):
    return LOAD[name]()


def engine_for(name, features=None, **sections):
    return Engine(config_of(features or FEATURES[name], **sections), test=True)


def marks(engine, events):
    """Each event is scored, then learned, unless the engine is frozen."""
    parts, values = [], list(map(encode, events))
    for start in range(0, len(values), BATCH_ROWS):
        verdicts = engine.process(
            router_of(engine).read(values[start : start + BATCH_ROWS])
        ).judged.verdicts
        right = verdicts.choices == verdicts.actual
        parts.append((right, verdicts.answered, verdicts.confidences, verdicts.losses))
    found = Marks(*map(np.concatenate, zip(*parts, strict=True)))
    assert len(found.right) == len(events)
    return found


def frozen(engine):
    return Engine(engine.config, engine.model, learn=False, test=True)


@cache
def prequential(name, **model):
    return marks(engine_for(name, model=model), events_of(name))


def banking77_after_train(**model):
    """On its test set, after `train` on the file as it comes."""
    engine, rows = engine_for("banking77", model=model), banking77_as_filed("train")
    train(router_of(engine), rows)
    return marks(frozen(engine), banking77_as_filed("test"))


def _six_classes(seed):
    return random.Random(seed).sample(sorted({e["label"] for e in events_of("banking77")}), 6)


def _recall_on_the_test_set(engine, labels):
    """`labels` maps each class of the file to the one that it now goes by."""
    tests = [e for e in banking77_as_filed("test") if e["label"] in labels]
    return marks(frozen(engine), [e | {"label": labels[e["label"]]} for e in tests]).accuracy


def late_classes(seed, **model):
    """Six classes first come among the last 1,500 examples, 20 times each."""
    late, seen = _six_classes(seed), Counter()
    early = [e for e in events_of("banking77") if e["label"] not in late]
    new = [e for e in events_of("banking77") if e["label"] in late]
    new = [e for e in new if seen.update([e["label"]]) or seen[e["label"]] <= 20]
    end = early[-1380:] + new
    random.Random(seed).shuffle(end)
    marks(engine := engine_for("banking77", model=model), early[:-1380] + end)
    return _recall_on_the_test_set(engine, dict(zip(late, late, strict=True)))


def swapped_classes(seed, **model):
    """Three pairs of classes trade their names for the last 2,500 examples."""
    six, events = _six_classes(seed), events_of("banking77")
    now = dict(zip(six, six[::-1], strict=True))
    swapped = [e | {"label": now.get(e["label"], e["label"])} for e in events[-2500:]]
    marks(engine := engine_for("banking77", model=model), events[:-2500] + swapped)
    return _recall_on_the_test_set(engine, now)


def held_out(name, seed=1):
    """Four fifths to learn from, and one to test on."""
    events = list(events_of(name))
    random.Random(seed).shuffle(events)
    return events[len(events) // 5 :], events[: len(events) // 5]


def after_sorted(name, descending=False, chunk=None, **model):
    learned, tests = held_out(name)
    chunk = chunk or len(learned)
    chunks = (learned[start : start + chunk] for start in range(0, len(learned), chunk))
    ordered = [e for c in chunks for e in sorted(c, key=lambda e: e["label"], reverse=descending)]
    marks(engine := engine_for(name, model=model), ordered)
    return marks(frozen(engine), tests)


def spoilers(name):
    """Records with a pasted log or absurd numbers, under the commonest and the rarest class."""
    kinds = {"text": PASTED_LOG, "number": 1e9}
    changes = [{field: kinds[kind]} for field, kind in FEATURES[name].items() if kind in kinds]
    return [*_under_two_classes(name, changes), *wild_in_every_number(name)]


def wild_in_every_number(name):
    """The smaller values are too near to be strays."""
    fields = [field for field, kind in FEATURES[name].items() if kind == "number"]
    changes = [dict.fromkeys(fields, value) for value in (999, 9999, -1e99) if fields]
    return _under_two_classes(name, changes)


def _under_two_classes(name, changes):
    events = events_of(name)
    ranked = [label for label, _ in Counter(e["label"] for e in events).most_common()]
    return [events[0] | each | {"label": ranked[end]} for each in changes for end in (0, -1)]


def cost_of(name, record, position, **model):
    """The accuracy that one record costs on the last fifth, when it comes at a position before."""
    cut = len(events_of(name)) * 4 // 5
    events = list(events_of(name))
    events.insert(cut if position is None else position, record)
    spoilt = marks(engine_for(name, model=model), events).right[cut + 1 :].mean()
    return prequential(name, **model).right[cut:].mean() - spoilt


def with_workers(name, workers, batch, seed=1):
    """Each worker scores and learns its own batches, and then learns the others' lessons."""
    engines = [Engine(config_of(FEATURES[name])) for _ in range(workers)]
    learned, tests = held_out(name, seed)
    for start in range(0, len(learned), workers * batch):
        values, lessons = list(map(encode, learned[start : start + workers * batch])), []
        for number, engine in enumerate(engines):
            outcome = engine.process(router_of(engine).read(values[number::workers]))
            lessons.append(Lesson(-1, Advance(), parts_of(engine.model, outcome)))
        _exchange(list(map(router_of, engines)), lessons)
    return [marks(frozen(engine), tests).accuracy for engine in engines]


def routed(delay=0, workers=1, every_label=True, missed=0.0, **sections):
    """Banking77 as tickets, a second apart, whose labels follow `delay` tickets later.

    Without `every_label`, agents label only what was withheld or wrong, and miss a share of the
    mistakes. Returns the precision and the coverage over the second half.
    """
    draw, tickets = random.Random(0), events_of("banking77")
    labels = {"window": f"{delay + 2 * _ROUND}s"} | sections.pop("labels", {})
    config = config_of(FEATURES["banking77"], events={"time": "at"}, labels=labels, **sections)
    group, due, answers = [Offline(Router(config)) for _ in range(workers)], [], []
    for start in range(0, len(tickets), _ROUND):
        ids = range(start, min(start + _ROUND, len(tickets)))
        rows = [(id, {"label": tickets[id]["label"]}) for id in due if id + delay < start]
        due = [id for id in due if id + delay >= start]
        rows += [(id, {"text": tickets[id]["text"]}) for id in ids]
        given = through(group, [row | {"id": id, "at": start} for id, row in rows])
        for id in ids:
            answer = given[id]["prediction"]
            right = answer == tickets[id]["label"]
            answers.append((answer is not None, right))
            if every_label or answer is None or (not right and draw.random() >= missed):
                due.append(id)
    for offline in group:
        offline.close()
    answered, right = np.sum(answers[len(answers) // 2 :], axis=0)
    return right / answered, answered / (len(answers) - len(answers) // 2)


def through(group, rows):
    """Each worker takes the ids that are its own. Returns what was predicted for each."""
    given, lessons = {}, []
    for number, offline in enumerate(group):
        own, parts = [encode(row) for row in rows if row["id"] % len(group) == number], []
        if len(group) > 1:
            offline.observe = partial(_note_parts, parts)
        made = map(decode, offline.process(own, range(len(own))).predictions)
        given |= {each["id"]: each for each in made}
        lessons.append(Lesson(-1, Advance(), parts))
    _exchange([offline.router for offline in group], lessons)
    return given


def _note_parts(parts, done):
    parts += parts_of(done.model, done.outcome)


def _exchange(routers, lessons):
    for number, router in enumerate(routers):
        for lesson in lessons[:number] + lessons[number + 1 :]:
            lesson.teach(router, -1)
