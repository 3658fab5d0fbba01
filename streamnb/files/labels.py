"""Warnings about cells that become a class, but may mean no label or several."""

import logging
import re

from streamnb.fields.values import shown

log = logging.getLogger(__name__)

SEPARATOR = re.compile(r"[,;|]")
# Each is a real class somewhere: North America, no severity, Min Nan.
_PERHAPS_NULL = re.compile(
    r"""[-?.–—]+ | [-(<\[ ]* (?:
        n/?a | nan | none | nil | null | blank | empty | missing | tbd | unknown
        | no[-_ ] (?:category | class | label | value)
        | (?:un | not[-_ ](?:yet[-_ ])?)
          (?:assigned | categori[sz]ed | classified | defined | labell?ed | set | sorted
          | specified | tagged | triaged)
    ) [-)>\] ]*""",
    re.IGNORECASE | re.VERBOSE,
)
_MOST_LABELS = 10_000


class LabelWatch:
    """Warns once of each doubtful spelling, and once of lists. `classes` are beyond doubt."""

    def __init__(self, classes: set[str]) -> None:
        self._seen = set(classes)
        self._by_items: dict[frozenset[str], str] = {}
        self._by_item: dict[str, str] = {}
        self._warned_of_lists = False

    def see(self, label: str) -> None:
        if label in self._seen or len(self._seen) >= _MOST_LABELS:
            return
        self._seen.add(label)
        if _PERHAPS_NULL.fullmatch(label):
            log.warning(
                f"The label {shown(label)} is read as a class. If it stands for no label, empty "
                "those cells. If it is a class, naming it in model.classes ends this warning."
            )
        if not self._warned_of_lists and (other := self._overlapping(label)):
            self._warned_of_lists = True
            log.warning(
                f"The labels {shown(other)} and {shown(label)} look like lists, but each is read "
                "as a class of its own. An event has one label: keep one in each cell, or train "
                "a model for each tag."
            )

    def _overlapping(self, label: str) -> str | None:
        """An earlier label with the same items, or that is one of these, or has this as one."""
        items = frozenset(item.strip() for item in SEPARATOR.split(label.strip("[]{}"))) - {""}
        alike = [self._by_items.get(items)]
        self._by_items[items] = label
        if len(items) > 1:
            alike += [self._by_items.get(frozenset([item])) for item in sorted(items)]
            self._by_item |= dict.fromkeys(items, label)
        else:
            alike += [self._by_item.get(item) for item in items]
        return next(filter(None, alike), None)
