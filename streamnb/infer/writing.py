"""A proposal as commented TOML. Names from the sample can end neither a string nor a comment."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from streamnb.config import ModelSection
from streamnb.display import visible
from streamnb.infer.choice import Options
from streamnb.infer.kinds import EMPTY
from streamnb.infer.label import describe
from streamnb.infer.proposal import Proposal
from streamnb.infer.sample import MOST_READ, Sample

_ALIGNED = 60  # a longer line does not push the others' comments to the right
_LISTED = 10  # empty fields


def default_name(path: Path) -> str:
    """The file's name, as far as a Kafka topic can bear it."""
    name = re.sub(r"[^a-z0-9]+", "-", path.name.partition(".")[0].lower())
    return name[:100].strip("-") or "classifier"


def write_config(proposal: Proposal, sample: Sample, name: str, source: str) -> str:
    return "\n".join(_lines(proposal, sample, name, source)) + "\n"


def _lines(proposal: Proposal, sample: Sample, name: str, source: str) -> Iterator[str]:
    rows = f"{'the first ' * (sample.read == MOST_READ)}{sample.read:,} rows"
    if not sample.is_whole:
        rows = f"{sample.kept:,} of {rows}"
    yield _comment(f"Inferred from {rows} of {source}. Measure it with `streamnb evaluate`.")
    yield f"name = {_string(name)}  # the consumer group, and the prefix of the topics"
    yield "\n[features]"
    yield from _features(proposal)
    yield "\n[events]"
    for target, labels in proposal.labels.items():
        whose = f"{target}: " if len(proposal.labels) > 1 else ""
        yield from (_comment(whose + note) for note in describe(labels))
    yield from (f"{role} = {_names(fields)}" for role, fields in proposal.events.items())
    yield "\n[model]"
    classes = max(len(set(labels.values())) for labels in proposal.labels.values())
    if classes > ModelSection().max_classes / 2:
        yield f"max_classes = {2 * classes}"
    if proposal.tenants > ModelSection().max_tenants / 2:
        yield f"max_tenants = {2 * proposal.tenants}"
    if proposal.half_life:
        yield f"half_life = {proposal.half_life}  # in examples; the sample drifts"
    else:
        yield '# half_life = 5000  # to follow drift: in examples, or in event time, as "7d"'
    yield "\n[labels]"
    if proposal.late_labels:
        yield 'window = "30d"  # labels come after their events; set their longest delay'
    elif "envelope" in proposal.events:
        yield '# window = "30d"  # to join labels that an update sets; it needs events.id'
    else:
        yield '# window = "24h"  # to join labels that arrive later, by id'
    yield '\n# [kafka]\n# bootstrap_servers = "localhost:9092"'


def _features(proposal: Proposal) -> Iterator[str]:
    used, left_out = [], []
    choices = {name: choice for name, choice in proposal.choices.items() if choice.why != EMPTY}
    empty = len(proposal.choices) - len(choices)
    for name, choice in (choices if empty > _LISTED else proposal.choices).items():
        line = f"{_key(name)} = {_table(choice.options)}" if choice.options else _key(name)
        if choice.winner:
            used.append((line, f"{choice.why}; on the sample, the best was: {choice.winner}"))
        elif choice.feature:
            used.append((line, choice.why))
        else:
            left_out.append((f"# {line}", choice.why))
    if empty > _LISTED:
        left_out.append((f"# {empty:,} other fields", EMPTY))
    yield from _aligned(used)
    if left_out:
        yield "\n# Left out:"
        yield from _aligned(left_out)


def _aligned(lines: list[tuple[str, str]]) -> Iterator[str]:
    width = max((len(line) for line, _ in lines if len(line) <= _ALIGNED), default=0)
    return (f"{line:{width}}  {_comment(why)}" for line, why in lines)


def _comment(text: str) -> str:
    return f"# {visible(text)}"


def _table(options: Options) -> str:
    return f"{{ {', '.join(f'{key} = {json.dumps(value)}' for key, value in options.items())} }}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)


def _names(fields: str | list[str]) -> str:
    return _string(fields) if isinstance(fields, str) else f"[{', '.join(map(_string, fields))}]"


def _string(text: str) -> str:
    """JSON's escapes are TOML's too. Whatever else is invisible is written by its number."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in quoted)
