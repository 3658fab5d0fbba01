"""Fixtures that give tests real Apache Kafka, or a broker in memory."""

import os
from contextlib import ExitStack, closing

import pytest

from tests.broker import Cluster, Unavailable, broker, class_path
from tests.group.harness import Group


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
