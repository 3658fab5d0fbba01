"""Short ways to drive the engine and the command line."""

import json
import os
import subprocess
import sys
from contextlib import closing

from streamnb.config import Config
from streamnb.config.settings import Settings
from streamnb.join.join import Join
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.ordering import Ordering
from streamnb.pipeline.router import Router
from streamnb.state.lesson import Lesson, named_parts
from streamnb.state.progress import Advance
from streamnb.state.snapshot import Snapshot
from streamnb.tenants.models import Models


def config_of(features, name="test", **sections):
    return Config.model_validate({"name": name, "features": features, **sections})


def toml_of(table, path=()):
    """Enough of TOML for a config: tables, strings, numbers, booleans and lists."""
    lines = [f"[{'.'.join(map(json.dumps, path))}]"] if path else []
    tables = {key: value for key, value in table.items() if isinstance(value, dict)}
    lines += [f"{json.dumps(k)} = {json.dumps(v)}" for k, v in table.items() if k not in tables]
    return "\n".join(lines + [toml_of(value, (*path, key)) for key, value in tables.items()])


def write_config(folder, features, name="test", **sections):
    path = folder / "streamnb.toml"
    path.write_text(toml_of({"name": name, "features": features, **sections}))
    return path


def encoded(event):
    return event if event is None or isinstance(event, bytes) else json.dumps(event).encode()


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def streamnb(*arguments, cwd=None, input=None, env=None):
    """Run the command line in a process of its own."""
    return subprocess.run(
        [sys.executable, "-m", "streamnb", *map(str, arguments)],
        cwd=cwd,
        input=input,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
    )


def classify(config, values, sources):
    router = Router(config)
    return router.encode(router.process(router.read(values)), sources)


def router_of(engine):
    """For what takes a router, on a one-model engine's own model."""
    models = Models.of(engine.model, Settings.of(engine.config))
    return Router(engine.config, models, engine.learn, engine._test)


def train(router, events):
    """As the command does. Returns the dead letters."""
    offline, ordering = Offline(router), Ordering.for_training(router.config)
    with closing(offline), closing(ordering):
        ordering.add(list(map(encoded, events)), range(1, len(events) + 1), "train.jsonl")
        list(offline.all_outcomes(ordering.batches()))
        return offline.dead_letters()


def family(model, feature):
    """A look inside, at one feature's tables."""
    return model._bayes.families[feature]


class Stream:
    """Feeds events to the engine as `run` does, and collects the dead letters."""

    def __init__(self, features, state=None, **sections):
        self.config = config_of(features, **sections)
        models = state and Models.of(state, Settings.of(self.config))
        self.offline = Offline(Router(self.config, models))
        self.dead_letters = []
        self._line = 1

    @property
    def model(self):
        return self.models.only

    @property
    def models(self):
        return self.offline.router.models

    def snapshot(self, ledger=None):
        return Snapshot.of_all(self.models, ledger)

    def change_config(self, config):
        """As a restart would, with the model and what is pending."""
        router, join = (
            Router(config, self.snapshot().models(Settings.of(config))),
            self.offline.join,
        )
        join = join and Join(config, router.targets, join.store)
        self.config, self.offline = config, Offline(router, join)

    def feed(self, events, size=4096):
        """The predictions."""
        predictions, values = [], list(map(encoded, events))
        for start in range(0, len(values), size):
            batch = values[start : start + size]
            result = self.offline.process(batch, range(self._line, self._line + len(batch)))
            self._line += len(batch)
            predictions += map(strict_json, result.predictions)
            self.dead_letters += [(line, fault) for _, line, fault in result.dead_letters]
        self.offline.give_up()  # as a save does
        self.dead_letters += [(line, fault) for _, line, fault in self.offline.dead_letters()]
        return predictions

    def end_windows(self):
        list(self.offline.end_windows())

    def lesson(self, events):
        """What feeding these events teaches."""
        parts, settings = [], self.models.settings
        self.offline.observe = lambda done: parts.extend(named_parts(settings, done))
        self.feed(events)
        return Lesson(-1, Advance(), parts)

    def predict(self, event):
        (prediction,) = self.feed([event])
        return prediction

    def scores(self, event):
        return self.predict(event)["log_scores"]
