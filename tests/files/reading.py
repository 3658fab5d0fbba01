"""What the tests of the reader share."""

from streamnb.config import Config
from streamnb.errors import BadEvent
from streamnb.files import read_file


def config(features=None, **events):
    return Config(name="test", features=features or {"text": "text"}, events=events)


def numbered(path, *args, **options):
    """(line, event) for each row of a file."""
    batches = read_file(path, *args, **options)
    return [row for rows in batches for row in zip(rows.lines, rows.events, strict=True)]


def events(path, *args, **options):
    """Each row's event, or the reason why it is bad."""
    rows = numbered(path, *args, **options)
    return [event.reason if isinstance(event, BadEvent) else event for _, event in rows]
