"""A seeded synthetic stream that keeps account of what must come of it."""

import random
import time
from collections import Counter
from itertools import count

FEATURES = {"words": "text", "shop": "category", "amount": "number"}
WINDOW = 4
MODES = {
    "plain": {},
    "late labels": {"labels": {"window": f"{WINDOW}s"}, "events": {"retract": "retract"}},
    "default label": {
        "labels": {"window": f"{WINDOW}s", "default": "green"},
        "events": {"retract": "retract"},
    },
    "tenants": {
        "labels": {"window": f"{WINDOW}s"},
        "events": {"retract": "retract", "tenant": "account", "label": ["label", "tone"]},
    },
}
_LABELS = "red", "green", "blue"
_STEP_MS = 10  # of the records' own clock, for each record


class Traffic:
    """Each record is a key, a value and a timestamp. No two have the same key."""

    def __init__(self, seed, mode="plain"):
        self._random, self._serial = random.Random(seed), count()
        self._labels = MODES[mode].get("labels")
        self._has_tenants = "tenant" in MODES[mode].get("events", {})
        self._clock = int(time.time() * 1000)
        self._delayed = []
        self.records = 0
        self.predicted, self.dead = set(), set()
        """The keys that are owed a prediction, and a dead letter."""
        self.counts = Counter()
        """What the model is owed: examples by label, and occurrences by feature, token, label.

        With tenants, each such key is paired with that of its model.
        """

    def some(self, number):
        records = []
        for _ in range(number):
            records += self._stamped(*self._random.choice(self._stories())())
            while len(self._delayed) > 30:
                records += self._stamped(*self._delayed.pop(0))
        return records

    def rest(self):
        """All that was held back, then a record late enough to end every window."""
        records = []
        while self._delayed:
            records += self._stamped(*self._delayed.pop(0))
        self._clock = max(self._clock, int(time.time() * 1000)) + 2000 * WINDOW
        return records + self.unlabelled(1)

    def heartbeat(self):
        """An event of the present. A label that was read late waits on while the input is quiet."""
        self._clock = max(self._clock, int(time.time() * 1000))
        return self.unlabelled(1)

    def unlabelled(self, number):
        return [record for _ in range(number) for record in self._stamped(*self._question())]

    def ghosts(self, number):
        """Labelled events of which no trace may remain."""
        ghost = self._tenant() | {"words": "boo"} | self._given("ghost")
        return [record for _ in range(number) for record in self._stamped(ghost, None)]

    def pair(self, id):
        """An event, and its label."""
        event = self._event()
        self._owe(event, "red")
        first = self._stamped(event | {"id": id}, self.predicted)
        return first + self._stamped(self._tenant(event) | {"id": id} | self._given("red"), None)

    def _stamped(self, value, owed):
        key, self._clock = b"%d" % self.records, self._clock + _STEP_MS
        self.records += 1
        if owed is not None:
            owed.add(key)
        return [(key, value, self._clock)]

    def _stories(self):
        plain = [self._question, self._example] * 3 + [self._bad]
        return plain + ([self._late] * 5 + [self._orphan] if self._labels else [])

    def _event(self):
        words = [f"w{int(self._random.paretovariate(0.4)) % 5000}" for _ in range(5)]
        shop, amount = f"s{self._random.randrange(20)}", self._random.gauss(50, 20)
        return self._tenant() | {"words": " ".join(words), "shop": shop, "amount": amount}

    def _tenant(self, event=None):
        """That of the event, or one of a few of very unequal size."""
        if not self._has_tenants:
            return {}
        return {"account": event["account"] if event else f"t{int(self._random.expovariate(0.5))}"}

    def _given(self, label):
        return {"label": label} | ({"tone": f"{label}ish"} if self._has_tenants else {})

    def _owe(self, event, label):
        for target, own in self._given(label).items() if label else ():
            keys = [own, ("shop", event["shop"], own)]
            keys += [("words", word, own) for word in event["words"].split()]
            if self._has_tenants:
                keys = [((event["account"], target), key) for key in keys]
            self.counts.update(keys)

    def _question(self):
        return self._event(), self.predicted

    def _example(self):
        event, label = self._event(), self._random.choice(_LABELS)
        self._owe(event, label)
        return event | self._given(label), None

    def _bad(self):
        return self._random.choice([b"{", {"amount": [], "label": "ghost"}, {}]), self.dead

    def _orphan(self):
        return self._tenant() | {"id": f"id{next(self._serial)}", "label": "red"}, self.dead

    def _late(self):
        """An event with up to three labels or retractions, of which the first may precede it."""
        id, event = {"id": f"id{next(self._serial)}"}, self._event()
        id |= self._tenant(event)
        labels = self._random.choices([*_LABELS, None], k=self._random.randrange(4))
        self._owe(event, labels[-1] if labels else self._labels.get("default"))
        story = [(id | (self._given(x) if x else {"retract": True}), None) for x in labels]
        story.insert(self._random.random() < 0.2, (id | event, self.predicted))
        self._delayed += story[1:]
        return story[0]
