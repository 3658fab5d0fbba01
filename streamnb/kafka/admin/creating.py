"""Create a topic as durable as the cluster can make it, with the settings that it allows."""

import logging
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from kafka import errors
from kafka.protocol.admin import CreateTopicsRequest

from streamnb.errors import Transient
from streamnb.kafka.admin.requester import BROKER_TIMEOUT_MS, Requester
from streamnb.kafka.client import SAFE_REPLICAS, NewTopic
from streamnb.kafka.kafka_python.errors import check

log = logging.getLogger(__name__)

_CLUSTER_DEFAULT = -1
_MIN_IN_SYNC = "min.insync.replicas"
_EXISTS = errors.TopicAlreadyExistsError.errno
_TOO_FEW_BROKERS = errors.InvalidReplicationFactorError.errno
# Managed services differ in the error with which they refuse a setting.
_REFUSALS = (
    errors.InvalidConfigurationError.errno,
    errors.InvalidRequestError.errno,
    errors.PolicyViolationError.errno,
)


class Creation:
    """The requests that make one topic. If another program gets there first, its topic stands."""

    def __init__(self, requester: Requester, topic: NewTopic) -> None:
        self._requester = requester
        self._topic = topic

    def attempt(self) -> None:
        name = self._topic.name
        defaults = self._request(_CLUSTER_DEFAULT, {}, dry_run=True)
        replicas = self._topic.replicas or self._replicas(defaults)
        optional = _in_sync(replicas, defaults) | dict(self._topic.optional)
        for chosen in _largest_first(optional):
            result = self._request(replicas, chosen | dict(self._topic.settings))
            if result.error_code not in _REFUSALS:
                break
        if result.error_code == _EXISTS:
            return
        check(result.error_code, f"{name}: {result.error_message}")
        if refused := sorted(optional.keys() - chosen.keys()):
            log.info("Created %s without %s, which the cluster refuses", name, ", ".join(refused))

    def _replicas(self, defaults: Any) -> int:
        """Metadata lists only the brokers that are up. A KRaft controller counts all it knows."""
        if defaults.error_code == _TOO_FEW_BROKERS:
            raise Transient(
                f"Could not create {self._topic.name}: fewer brokers are up than the cluster's "
                "default.replication.factor."
            )
        least = max(int(defaults.replication_factor), 1)
        for replicas in range(SAFE_REPLICAS, least, -1):
            if self._request(replicas, {}, dry_run=True).error_code != _TOO_FEW_BROKERS:
                return replicas
        return least

    def _request(self, replicas: int, settings: Mapping[str, str], dry_run: bool = False) -> Any:
        topic = CreateTopicsRequest.CreatableTopic(
            name=self._topic.name,
            num_partitions=self._topic.partitions,
            replication_factor=replicas,
            configs=list(settings.items()),
        )
        request = CreateTopicsRequest(
            topics=[topic], timeout_ms=BROKER_TIMEOUT_MS, validate_only=dry_run
        )
        controller = self._requester.metadata().controller_id
        [result] = self._requester.send(request, controller).topics
        if result.error_code not in (_EXISTS, _TOO_FEW_BROKERS, *_REFUSALS):
            check(result.error_code, f"{result.name}: {result.error_message}")
        return result


def _in_sync(replicas: int, defaults: Any) -> dict[str, str]:
    """Have two replicas confirm each write, unless the cluster asks for that much already."""
    inherited = {each.name: each.value for each in defaults.configs or ()}
    if replicas >= SAFE_REPLICAS and int(inherited.get(_MIN_IN_SYNC) or 1) < 2:
        return {_MIN_IN_SYNC: "2"}
    return {}


def _largest_first(settings: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Every subset. Only its free text tells which setting an error is about."""
    for size in range(len(settings), -1, -1):
        yield from map(dict, combinations(settings.items(), size))
