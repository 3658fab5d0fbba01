"""Events a second on a real broker, exactly once, from a backlog in which half are labelled."""

import json
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition

from benchmarks import streams
from benchmarks.bench_broker import Bench
from benchmarks.report import row, table
from tests import datasets
from tests.broker import broker

BACKLOG = 3_000_000
SECONDS = 8.0
ROUNDS = 3
_QUIX = "River on Quix Streams", "librdkafka"
_ENTRANTS = {
    ("streamnb", "librdkafka"): _QUIX,
    _QUIX: None,
    ("copy loop", "librdkafka"): None,
    ("streamnb", "kafka-python"): ("copy loop", "kafka-python"),
    ("copy loop", "kafka-python"): None,
}


def throughput(folder: Path) -> None:
    with broker() as address:
        bench = Bench(address, folder)
        source, producer = bench.topic("events"), bench.producer()
        for number, value in enumerate(streams.half_labelled(BACKLOG), 1):
            producer.produce(source, value)
            if number % 50_000 == 0:
                producer.flush()
        rounds = [{e: _measure(bench, *e, source) for e in _ENTRANTS} for _ in range(ROUNDS)]
    rates = {entrant: median(each[entrant][0] for each in rounds) for entrant in _ENTRANTS}
    table("Throughput on Kafka", "Service", "Client", "Events a second", "Ratio", "Accuracy")
    for entrant, against in _ENTRANTS.items():
        ratio = f"{rates[entrant] / rates[against]:.1f}× {against[0]}" if against else ""
        row(*entrant, f"{round(rates[entrant], -2):,.0f}", ratio, rounds[0][entrant][1])


def _measure(bench: Bench, kind: str, client: str, source: str) -> tuple[float, str]:
    """The rate from the first commit that is seen to the last, and the accuracy."""
    commits: dict[int, float] = {}
    with bench.running(kind, client, source) as (name, process):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and BACKLOG not in commits and process.poll() is None:
            offset = _committed(bench, name, source)
            if offset > 0:
                commits.setdefault(offset, time.monotonic())
                deadline = min(commits.values()) + SECONDS
            time.sleep(0.05)
        first, last = min(commits), max(commits)
    accuracy = "" if kind == "copy loop" else f"{_accuracy(bench, name):.1%}"
    bench.admin.delete_topics([f"{name}-predictions"])[f"{name}-predictions"].result()
    return (last - first) / (commits[last] - commits[first]), accuracy


def _committed(bench: Bench, group: str, source: str) -> int:
    request = ConsumerGroupTopicPartitions(group, [TopicPartition(source, 0)])
    try:
        answer = bench.admin.list_consumer_group_offsets([request])[group].result()
    except KafkaException:  # the group's coordinator is still loading
        return 0
    return int(answer.topic_partitions[0].offset)


def _accuracy(bench: Bench, name: str) -> float:
    """Over the first pass through the data."""
    labels = [event["label"] for event in datasets.sms()]
    with closing(bench.consumer("reader", f"{name}-predictions")) as reader:
        predictions = [json.loads(m.value()) for m in reader.consume(len(labels) // 2, 30)]
    return sum(p["prediction"] == labels[p["id"]] for p in predictions) / len(predictions)
