"""Events a second on a real broker, exactly once, from a backlog in which half are labelled."""

import json
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException, TopicPartition

from benchmarks import streams
from benchmarks.bench_broker import Bench
from benchmarks.processes import cpu_seconds
from benchmarks.report import ROUNDS, row, table, verdict
from tests import datasets
from tests.broker import broker

BACKLOG = 1_000_000
SECONDS = 5.0
_QUIX = "River on Quix Streams", "librdkafka"
_TARGETS = {("streamnb", "librdkafka"): 22, ("streamnb", "kafka-python"): 11}
_ENTRANTS = [*_TARGETS, _QUIX, ("copy loop", "librdkafka"), ("copy loop", "kafka-python")]


def throughput(folder: Path) -> None:
    with broker() as address:
        _beside_the_peers(Bench(address, folder))


def _beside_the_peers(bench: Bench) -> None:
    source, producer = bench.topic("events"), bench.producer()
    for number, value in enumerate(streams.half_labelled(BACKLOG), 1):
        producer.produce(source, value)
        if number % 50_000 == 0:
            producer.flush()
    rounds = [{e: _measure(bench, *e, source) for e in _ENTRANTS} for _ in range(ROUNDS)]
    rates = {entrant: median(each[entrant][0] for each in rounds) for entrant in _ENTRANTS}
    table(
        "Throughput on Kafka",
        *("Service", "Client", "Events a second", "Against River on Quix Streams", "Target"),
        *("Against the copy loop", "µs of CPU per event", "Accuracy"),
    )
    for entrant, rate in rates.items():
        ratios = ["", "", ""]
        if least := _TARGETS.get(entrant):
            ratio, of_copy = rate / rates[_QUIX], rate / rates["copy loop", entrant[1]]
            ratios = [f"{ratio:.1f}×", verdict(f"{least}×", ratio >= least), f"{of_copy:.2f}×"]
        micros = median(each[entrant][1] for each in rounds)
        row(*entrant, f"{round(rate, -2):,.0f}", *ratios, f"{micros:.1f}", rounds[0][entrant][2])


def _measure(bench: Bench, kind: str, client: str, source: str) -> tuple[float, float, str]:
    """The rate from the first commit that is seen to the last, the CPU's µs, and the accuracy."""
    commits: dict[int, tuple[float, float]] = {}
    with bench.running(kind, client, source) as (name, process):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and BACKLOG not in commits and process.poll() is None:
            offset = _committed(bench, name, source)
            if offset > 0:
                commits.setdefault(offset, (time.monotonic(), cpu_seconds(process.pid)))
                deadline = min(commits.values())[0] + SECONDS
            time.sleep(0.05)
        first, last = min(commits), max(commits)
    accuracy = "" if kind == "copy loop" else f"{_accuracy(bench, name):.1%}"
    bench.admin.delete_topics([f"{name}-predictions"])[f"{name}-predictions"].result()
    wall, cpu = (to - since for since, to in zip(commits[first], commits[last], strict=True))
    return (last - first) / wall, cpu / (last - first) * 1e6, accuracy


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
