"""Fixtures that give tests real Apache Kafka."""

import os
from contextlib import ExitStack

import pytest

from tests.broker import Cluster, Unavailable, broker, class_path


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
