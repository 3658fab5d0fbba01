"""The demo, step by step. Every figure in it comes from the engine."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.filesize import decimal as size

from streamnb.config import Config
from streamnb.demo.tickets import Ticket, Tickets, unlabelled
from streamnb.output.schema import Prediction
from streamnb.pipeline.offline import Offline
from streamnb.pipeline.router import Router
from streamnb.state.session import learning
from streamnb.state.store import Store

SEED = 1
_BAR = 20
_CONFIG = {
    "name": "demo",
    "features": {
        "body": "text",
        "amount": {"type": "number", "transform": "log"},
        "channel": "category",
        "new_device": "binary",
    },
    "labels": {"window": "24h"},
    "output": {"predict_labelled": True, "explain": 4},
}
_QUESTIONS: list[Ticket] = [
    {"body": "hi, my bill went up", "amount": 25},
    {"body": "the package never arrived", "channel": "chat"},
    {"body": "my order looks wrong", "amount": 45},
    {"body": "my card was used abroad", "amount": 900, "new_device": True},
]


def feed(offline: Offline, events: list[Ticket]) -> list[Prediction]:
    result = offline.process([json.dumps(e).encode() for e in events], range(len(events)))
    return list(map(Prediction.model_validate_json, result.predictions))


def accuracy(predictions: list[Prediction], tickets: list[Ticket]) -> float:
    pairs = zip(predictions, tickets, strict=True)
    return sum(made.prediction == ticket["label"] for made, ticket in pairs) / len(tickets)


class Story:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._tickets = Tickets(SEED)
        self._config = Config.model_validate(_CONFIG)
        # Two more models see the same tickets: one never stops, and one is plain naive Bayes.
        self._unstopped = Offline(Router(self._config))
        plain = Config.model_validate(_CONFIG | {"model": {"refine": False}})
        self._unrefined = Offline(Router(plain))

    def tell(self) -> None:
        with TemporaryDirectory(prefix="streamnb-demo-") as folder:
            store = Store(Path(folder))
            with learning(self._config, store) as session:
                self._learn(session.offline)
                self._predict(session.offline)
                saved = session.save()
            with learning(self._config, store) as session:
                self._restart(session.offline, saved)
                self._drift(session.offline)
                self._label_late(session.offline)
        self._console.print(
            "\nNext: [bold]streamnb init FILE --label FIELD[/] writes a config for your own data."
        )

    def _learn(self, offline: Offline) -> None:
        self._heading("1. It learns as it goes", "each ticket is scored, then learned")
        for first, last in (1, 10), (11, 50), (51, 200), (201, 1000):
            tickets = self._tickets.take(last - first + 1)
            share = accuracy(feed(offline, tickets), tickets)
            feed(self._unstopped, tickets)
            feed(self._unrefined, tickets)
            self._row(f"tickets {first} to {last:,}", f"{self._bar(share)} right")

    def _predict(self, offline: Offline) -> None:
        self._heading("2. It predicts, and says why", "a ticket with no label gets a team")
        predictions = feed(offline, _QUESTIONS)
        for question, made in zip(_QUESTIONS, predictions, strict=True):
            answer = f"[cyan]{made.prediction:<9}[/]{made.probability:>6.1%}"
            self._row(f'"{question["body"]}"', answer)
        best, second, *_ = predictions[-1].probabilities
        terms = [
            f"{repr(t.value) if t.feature == 'body' else f'{t.feature}={t.value}'} {t.weight:+.1f}"
            for t in predictions[-1].explanation or ()
        ]
        self._say(f"Why {best} and not {second}, in log odds:\n     {', '.join(terms)}")

    def _restart(self, offline: Offline, saved: Path) -> None:
        self._heading("3. It survives a restart", "stop, restore from the snapshot, go on")
        examples = offline.router.models.examples
        self._say(
            f"Restored {examples:,} examples from a snapshot of {size(saved.stat().st_size)}."
        )
        tickets = self._tickets.take(500)
        pairs = zip(feed(offline, tickets), feed(self._unstopped, tickets), strict=True)
        same = sum(restored == unstopped for restored, unstopped in pairs)
        feed(self._unrefined, tickets)
        self._say(
            f"[bold]{same} of the next {len(tickets)}[/] predictions equal those of a model that "
            "never stopped."
        )

    def _drift(self, offline: Offline) -> None:
        self._heading("4. Its refinement follows a drift", "refunds move from billing to shipping")
        self._tickets.teams["refunds"] = "shipping"
        self._row("", f"[dim]{'by default':<{_BAR + 8}}refine = false[/]")
        for first, last in (1, 500), (501, 1000), (1001, 1500):
            tickets = self._tickets.take(last - first + 1)
            share = accuracy(feed(offline, tickets), tickets)
            without = accuracy(feed(self._unrefined, tickets), tickets)
            self._row(f"{first:,} to {last:,} tickets later", f"{self._bar(share)}   {without:.0%}")

    def _label_late(self, offline: Offline) -> None:
        self._heading("5. It takes labels that come late", "for a team that it has never seen")
        self._tickets.teams["data"] = "privacy"
        early, later = self._tickets.take(40, "data"), self._tickets.take(100, "data")
        share = accuracy(feed(offline, unlabelled(early)), early)
        self._row(f"{len(early)} tickets, no labels yet", f"{self._bar(share)} right")
        labels = [{"id": ticket["id"], "label": ticket["label"]} for ticket in early]
        feed(offline, labels)
        self._row("their labels arrive alone", json.dumps(labels[0]))
        share = accuracy(feed(offline, unlabelled(later)), later)
        self._row(f"the next {len(later)} such tickets", f"{self._bar(share)} right")

    def _heading(self, title: str, note: str) -> None:
        self._console.print(f"\n[bold]{title}[/][dim]: {note}[/]")

    def _say(self, text: str) -> None:
        self._console.print(f"   {text}")

    def _row(self, name: str, text: str) -> None:
        self._say(f"{name:<30}{text}")

    def _bar(self, share: float) -> str:
        full, empty = "#." if self._console.options.ascii_only else "█░"
        filled = round(share * _BAR)
        return f"[green]{full * filled}[/][dim]{empty * (_BAR - filled)}[/] {share:>4.0%}"
