"""Every kind of fault, by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.faults import broker_faults, elections, stages, topic_faults, traps, worker_faults
from tests.faults.proxy import REQUESTS


class Kind(NamedTuple):
    inflict: Callable
    stage: Callable = stages.shared
    needs_join: bool = False
    limit: float | None = None
    """The promised bound on the seconds that `inflict` returns."""


def _each(name, inflict, variants, **options):
    return {name.format(each): Kind(partial(inflict, each), **options) for each in variants}


_STEPS = (*traps.COMMIT, *traps.SNAPSHOT, *traps.CHECKPOINT, "taking over")
KINDS = {
    **_each("kill -9: {}", worker_faults.kill_at, _STEPS),
    **_each("kill -9: {}", worker_faults.kill_at, ["index written", "rebuilding"], needs_join=True),
    "kill -9: at random": Kind(worker_faults.kill_at_random),
    **_each("SIGSTOP: {}", worker_faults.freeze_at, [*traps.COMMIT, "chunks stored"]),
    "workers join and leave": Kind(worker_faults.join_and_leave),
    "restart overtaken": Kind(worker_faults.overtake_a_restore),
    "rebalance during restore": Kind(worker_faults.roll_back),
    "client switched": Kind(worker_faults.switch_client),
    "disk wiped": Kind(worker_faults.wipe_disks),
    "disk full": Kind(worker_faults.fill_disk),
    "snapshot damaged": Kind(worker_faults.damage_snapshots),
    "index damaged": Kind(worker_faults.damage_index, needs_join=True),
    "index bit flipped": Kind(worker_faults.flip_index_bit, needs_join=True),
    "input packed tight": Kind(topic_faults.pack_input),
    "partitions added": Kind(topic_faults.add_partitions),
    "output denied": Kind(topic_faults.deny_output),
    "output deleted": Kind(topic_faults.delete_output),
    "input aged out": Kind(topic_faults.age_out_input),
    "offsets expired": Kind(topic_faults.expire_offsets),
    "input aborted": Kind(topic_faults.abort_input),
    "input compacted": Kind(topic_faults.compact_input),
    **_each(
        "connections cut: {}", broker_faults.cut_connections, REQUESTS, stage=stages.behind_a_proxy
    ),
    "broker restarted": Kind(broker_faults.restart_broker, stages.alone),
    "checkpoint under a quota": Kind(broker_faults.throttle_checkpoint, stages.alone),
    "checkpoint in small records": Kind(broker_faults.shrink_records, stages.alone),
    "leader killed": Kind(broker_faults.kill_leader, stages.three_brokers),
    **_each(
        "unclean election: input, workers {}",
        elections.rewrite_input,
        ["stopped", "frozen"],
        stage=stages.fragile_input,
    ),
    "unclean election: model log": Kind(elections.cut_model_log, stages.fragile_model_log),
    "SIGTERM, broker gone": Kind(
        broker_faults.stop_without_broker, stages.default_timeouts, limit=10
    ),
    "takeover": Kind(broker_faults.take_over, stages.default_timeouts, limit=30),
}
