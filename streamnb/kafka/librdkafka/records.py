"""Turn messages into `Records`. The loops over records all run in C."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import Any, cast

from confluent_kafka import Message

from streamnb.kafka.client import Headers, Partition, Records


def by_partition(messages: list[Message]) -> list[Records]:
    groups: defaultdict[Any, list[Message]] = defaultdict(list)
    for topic, of_topic in groupby(messages, Message.topic):
        for number, run in groupby(of_topic, Message.partition):
            groups[topic, number].extend(run)
    return [_columns(Partition(*place), group) for place, group in groups.items()]


def _columns(partition: Partition, messages: list[Message]) -> Records:
    return Records(
        partition,
        offsets=cast(list[int], list(map(Message.offset, messages))),
        timestamps=list(map(itemgetter(1), map(Message.timestamp, messages))),
        keys=list(map(Message.key, messages)),
        values=list(map(Message.value, messages)),
        headers=_headers(messages),
    )


def _headers(messages: list[Message]) -> list[Headers | None]:
    """A record with a header whose name is not UTF-8 is delivered without its headers.

    The library raises SystemError for it, and asking that message again would crash the process.
    """
    headers: list[Any] = []
    rest = map(Message.headers, messages)
    while len(headers) < len(messages):
        try:
            headers.extend(rest)
        except (SystemError, UnicodeError):
            headers.append(None)
    return headers
