"""A seeded stream of synthetic support tickets, each for one team."""

import random
from typing import Any, NamedTuple

Ticket = dict[str, Any]


class Subject(NamedTuple):
    """A ticket joins one of `things` to one of `troubles`. Both are separated by bars."""

    team: str
    things: str
    troubles: str
    amount: float
    """The usual value of the order."""
    new_device: float
    """How often the customer writes from one."""


SUBJECTS = {
    "invoices": Subject(
        "billing",
        "my invoice|the receipt|our subscription|the monthly fee|my bill|the renewal",
        "was charged twice|has the wrong tax|lacks my discount|went up|is too high",
        amount=30,
        new_device=0.1,
    ),
    "refunds": Subject(
        "billing",
        "my refund|the return|the exchange|my store credit|the voucher",
        "is still pending|was rejected|was only partial|needs approval|has expired",
        amount=50,
        new_device=0.1,
    ),
    "parcels": Subject(
        "shipping",
        "my parcel|the package|the delivery|our shipment|the box|the pallet",
        "never arrived|came damaged|is stuck at customs|was left outside|is late",
        amount=60,
        new_device=0.1,
    ),
    "theft": Subject(
        "fraud",
        "my card|my account|the password|our login|my wallet|my phone",
        "was stolen|got hacked|was used abroad|shows strange orders|was cloned",
        amount=300,
        new_device=0.6,
    ),
    "data": Subject(
        "privacy",
        "my personal data|my profile|the browsing history|my consent",
        "must be erased|should be exported|was shared|is kept too long",
        amount=40,
        new_device=0.1,
    ),
}
_OPENINGS = ["", "", "", "hello, ", "hi, ", "urgent: ", "it seems ", "once again "]
_ENDINGS = ["", "", "", ", please help", ", thanks", ", can you check", ", what now"]
_VAGUE = ["has a problem", "looks wrong", "needs a look"]
_MISROUTED = 0.02


class Tickets:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._made = 0
        self.teams = {name: subject.team for name, subject in SUBJECTS.items() if name != "data"}
        """The subjects that customers now write about, and the team that handles each."""

    def take(self, count: int, about: str | None = None) -> list[Ticket]:
        return [self._ticket(about or self._random.choice([*self.teams])) for _ in range(count)]

    def _ticket(self, about: str) -> Ticket:
        chance, pick, subject = self._random.random, self._random.choice, SUBJECTS[about]
        thing = "my order" if chance() < 0.2 else pick(subject.things.split("|"))
        trouble = pick(_VAGUE if chance() < 0.2 else subject.troubles.split("|"))
        self._made += 1
        return {
            "id": f"t-{self._made}",
            "body": f"{pick(_OPENINGS)}{thing} {trouble}{pick(_ENDINGS)}",
            "amount": round(subject.amount * self._random.lognormvariate(0, 0.9), 2),
            "channel": pick(["email", "chat", "phone", "phone" if about == "theft" else "email"]),
            "new_device": chance() < subject.new_device,
            "label": pick([*self.teams.values()]) if chance() < _MISROUTED else self.teams[about],
        }


def unlabelled(tickets: list[Ticket]) -> list[Ticket]:
    return [{key: value for key, value in ticket.items() if key != "label"} for ticket in tickets]
