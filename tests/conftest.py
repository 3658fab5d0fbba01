"""Fixtures that give tests real Apache Kafka, or a broker in memory."""

import gc
import os
from contextlib import ExitStack, closing, suppress

import pytest

from tests.broker import Cluster, Unavailable, broker, class_path
from tests.group.harness import Group

_SLOWEST = ["tests/faults", "tests/test_install.py", "tests/service", "tests/security"]
"""They start first, or the last of them would keep one core busy and the other idle."""


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in _SLOWEST])


def pytest_collection_finish():
    """Searching the libraries and the data sets for cycles would take a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_configure(config):
    """Parallel test processes share one broker. If none starts, the `kafka` fixture says why."""
    if config.getoption("numprocesses", None):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        with suppress(Unavailable):
            os.environ["STREAMNB_TEST_KAFKA"] = stack.enter_context(broker())


def _go_without(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def kafka():
    """The bootstrap address of a broker that tests share, so each must use names of its own."""
    with ExitStack() as stack:
        try:
            address = stack.enter_context(broker())
        except Unavailable as error:
            _go_without(f"{error} Or start Docker, or set STREAMNB_TEST_KAFKA to a host:port.")
        yield address


@pytest.fixture(scope="session")
def new_cluster():
    """`Cluster`, for tests that configure or break brokers of their own."""
    try:
        class_path()
    except Unavailable as error:
        _go_without(str(error))
    return Cluster


@pytest.fixture
def group_of(tmp_path, monkeypatch):
    """Makes a `Group` of workers on an in-memory broker, and ends it with the test."""
    with ExitStack() as stack:
        yield lambda *arguments, **sections: stack.enter_context(
            closing(Group(tmp_path, monkeypatch, *arguments, **sections))
        )
