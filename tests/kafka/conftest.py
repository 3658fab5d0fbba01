import pytest

from tests.kafka.bench import Bench


@pytest.fixture(params=["kafka-python", "librdkafka"], ids=["kafka_python", "librdkafka"])
def library(request):
    if request.param == "librdkafka":
        pytest.importorskip("confluent_kafka")
    return request.param


@pytest.fixture
def bench(kafka, library):
    with Bench(kafka, library) as bench:
        yield bench


@pytest.fixture
def client(bench):
    return bench.client
