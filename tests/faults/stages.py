"""The clusters on which faults are played."""

from contextlib import contextmanager
from typing import NamedTuple

from tests.broker import Cluster
from tests.faults.proxy import Proxy
from tests.harness import QUICK


class Stage(NamedTuple):
    address: str
    cluster: Cluster | None = None
    proxy: Proxy | None = None
    """Only the workers go through it."""
    properties: dict | None = None
    fragile: dict[str, int] | None = None
    """Topics that allow unclean elections, by suffix, and how many partitions each has."""


_ACLS = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "allow.everyone.if.no.acl.found": "true",
}


@contextmanager
def shared():
    """The only stage that several runs may use at once: no fault touches its broker."""
    with Cluster(properties=_ACLS) as cluster:
        yield Stage(cluster.bootstrap)


@contextmanager
def alone():
    with Cluster(lone_controller=True) as cluster:
        yield Stage(cluster.bootstrap, cluster)


@contextmanager
def behind_a_proxy():
    with Proxy() as proxy:
        ports = {"ports": [proxy.broker_port], "advertised_ports": [proxy.port]}
        with Cluster(properties=_ACLS, listeners={"DIRECT": "PLAINTEXT"}, **ports) as cluster:
            yield Stage(cluster.address("DIRECT"), cluster, proxy)


@contextmanager
def three_brokers():
    with Cluster(3) as cluster:
        yield Stage(cluster.bootstrap, cluster)


@contextmanager
def _fragile(topics):
    with Cluster(3, properties={"unclean.leader.election.interval.ms": 1000}) as cluster:
        yield Stage(cluster.bootstrap, cluster, fragile=topics)


def fragile_input():
    return _fragile({"events": 3})


def fragile_model_log():
    return _fragile({"model": 1})


@contextmanager
def default_timeouts():
    """Neither the broker nor the workers are set to notice anything sooner than they would."""
    properties = {
        "transaction.abort.timed.out.transaction.cleanup.interval.ms": 10_000,
        "group.initial.rebalance.delay.ms": 3000,
    }
    with Cluster(properties=properties, lone_controller=True) as cluster:
        yield Stage(cluster.bootstrap, cluster, properties=dict.fromkeys(QUICK))
