"""Two models that each learn their own lessons first, as workers do, end up alike."""

import numpy as np
import pytest

from streamnb.engine import Engine
from streamnb.labels.join import Step
from streamnb.labels.records import Event, Taught
from streamnb.labels.teach import batch_of
from streamnb.model.model import Model, Opinion
from streamnb.model.settings import Settings
from streamnb.state.ledger import Ledger
from streamnb.state.lesson import Lesson, Progress, parts_of
from tests.support import config_of

HOUR = 3600.0


def worker(half_life, model=None):
    config = config_of({"t": "text"}, model={"half_life": half_life})
    return Engine(config, model and Model.of(model.state(), Settings.of(config)))


def example(label, hours):
    return Event(0, b'{"t": "word"}', 1, hours * HOUR, Opinion(b"", b"", -1, 0)), Taught(
        0, label, 1
    )


def take(engine, example, sign=1):
    """The lesson."""
    batch = batch_of(engine, [Step(*example, sign)])
    scores = engine.model.process(batch, engine.config.output, np.zeros(1, bool))
    return Lesson(-1, Progress({}, {}), parts_of(engine.model, batch, scores.verdicts))


def weights(engine):
    return engine.model.bayes.classes.weights(engine.model.bayes.clock.scale)


def test_a_correction_in_event_time_takes_out_the_same_on_both():
    one, other, mistake = worker("1h"), worker("1h"), example("a", 4)
    own = take(one, example("a", 0)), take(one, mistake)
    take(other, example("a", 5)).teach(one.model, Ledger())
    for lesson in own:
        lesson.teach(other.model, Ledger())
    take(other, mistake, -1).teach(one.model, Ledger())  # the join's partition has moved
    assert weights(one) == weights(other) == {"a": pytest.approx(1 + 2**-5, abs=1e-12)}


@pytest.mark.parametrize(
    ("before", "after", "left"),
    [(None, "1h", 1.0), (None, 1, 1.0), ("1h", "2h", 1 + 2**-0.5), ("1h", None, 2.0)],
)
def test_a_correction_after_the_half_life_has_changed_takes_nothing_from_others(
    before, after, left
):
    engine, mistake = worker(before), example("a", 0)
    take(engine, mistake)
    engine = worker(after, engine.model)
    take(engine, example("b", 1))
    take(engine, example("a", 2))
    take(engine, mistake, -1)
    assert weights(engine)["a"] == pytest.approx(left)


def test_the_first_spelling_in_the_log_holds_for_both():
    workers = worker(None), worker(None)
    log = take(workers[0], example("Spam", 0)), take(workers[1], example("SPAM", 0))
    for engine in workers:
        ledger = Ledger()
        for lesson in log:
            lesson.settle_spellings(engine.model, ledger)
        assert list(weights(engine)) == ["Spam"]
