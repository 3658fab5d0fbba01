"""Matching a table's column names to the fields that the config names."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from streamnb.config import Config
from streamnb.errors import Fatal

_LIST_KINDS = {"counts", "text", "bits"}


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def squashed(name: str) -> str:
    return "".join(folded(name).replace("_", "").replace("-", "").split())


def fields_by_kind(config: Config | None) -> defaultdict[str, set[str]]:
    """The fields that each type of feature reads. One field may be of several kinds."""
    kinds = defaultdict[str, set[str]](set)
    if config:
        for name, feature in config.features.items():
            kinds[feature.CELL or feature.type].update(feature.sources(name))
        events = config.events
        kinds["code"].update(events.targets)
        kinds["id"].update(filter(None, (events.id, events.tenant)))
        roles = {"flag": events.retract, "number": events.weight, "time": events.time}
        for kind, field in roles.items():
            kinds[kind].update([field] if field else [])
    return kinds


def column_keys(header: Sequence[str], config: Config | None) -> list[str]:
    """The key of each column in an event, or "" for a column with no name. Keys may repeat."""
    names = [name.strip() for name in header]
    found = _match(names, config) if config else {}
    return [found.get(index, name) for index, name in enumerate(names)]


def _match(names: list[str], config: Config) -> dict[int, str]:
    """The field of each column that has one. A closer spelling wins over a looser one."""
    found: dict[int, str] = {}
    missing = config.fields
    kinds = fields_by_kind(config)
    single = set[str]().union(*(kinds[kind] for kind in kinds.keys() - _LIST_KINDS))
    for spelling in (str, folded, squashed):
        columns: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            if name and index not in found:
                columns.setdefault(spelling(name), []).append(index)
        for field in missing:
            matches = columns.pop(spelling(field), [])
            if len(matches if field in single else {names[i] for i in matches}) > 1:
                both = " and ".join(f"{i + 1} ({names[i]!r})" for i in matches[:2])
                raise Fatal(f"columns {both} could both be {field!r}. Rename one.")
            found |= dict.fromkeys(matches, field)
        missing = [field for field in missing if field not in found.values()]
    spare = {folded(name): name for index, name in enumerate(names) if name and index not in found}
    faults = [fault for field in missing if (fault := _lack(field, spare, config))]
    if faults and not found:
        faults.append("If the file has no header, name its columns with --columns.")
    if faults:
        raise Fatal("\n".join(faults))
    return found


def _lack(field: str, spare: dict[str, str], config: Config) -> str | None:
    """Why the table cannot do without this field. Rows need no id, label, weight or copy."""
    events = config.events
    optional = field in (events.id, *events.targets, events.weight, events.retract)
    optional |= field in config.output.include
    optional &= field not in (*config.feature_fields, events.tenant, events.time)
    nearest = difflib.get_close_matches(folded(field), spare, n=1, cutoff=0.8 if optional else 0)
    if optional and not (nearest and _is_typo(folded(field), nearest[0])):
        return None
    hint = f"; the nearest is {spare[nearest[0]][:60]!r}" if nearest else ""
    return f"there is no column {field!r}{hint}. Rename it in the config or in the file."


def _is_typo(field: str, name: str) -> bool:
    """`uid` is no slip for `id`, nor `ticket_2` for `ticket_1`."""
    return len(field) > 2 and re.findall(r"\d+", field) == re.findall(r"\d+", name)
