import pytest

from tests.kafka.bench import Bench, MemoryBench

LIBRARIES = [
    pytest.param("kafka-python", id="kafka_python", marks=pytest.mark.kafka),
    pytest.param("librdkafka", marks=pytest.mark.kafka),
]
on_the_wire = pytest.mark.parametrize("library", LIBRARIES, indirect=True)
"""For a test of what the in-memory client does not have."""


@pytest.fixture(params=[*LIBRARIES, "memory"])
def library(request):
    if request.param == "librdkafka":
        pytest.importorskip("confluent_kafka")
    return request.param


@pytest.fixture
def bench(request, library):
    in_memory = library == "memory"
    with MemoryBench() if in_memory else Bench(request.getfixturevalue("kafka"), library) as bench:
        yield bench


@pytest.fixture
def client(bench):
    return bench.client
