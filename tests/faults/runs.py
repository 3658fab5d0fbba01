"""Dealing faults out into runs, and playing those."""

import math
import random
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import cycle, islice
from typing import NamedTuple

from tests.faults import stages
from tests.faults.kinds import KINDS
from tests.faults.rig import Rig
from tests.faults.traffic import MODES
from tests.harness import CLIENTS

_FAULTS_IN_A_RUN = 15


class Run(NamedTuple):
    seed: int
    client: str
    mode: str
    kinds: list[str]


class Result(NamedTuple):
    run: Run
    passed: bool
    seconds: dict[int, float]
    """What was measured, by the fault's place in the run."""
    records: int


def plan(seed, faults, kinds):
    """At least that many faults: each kind equally often, and by turns on each client."""
    chance, groups, runs = random.Random(seed), defaultdict(list), []
    rounds = max(math.ceil(faults / len(kinds)), len(CLIENTS))
    for name in kinds:
        modes = [mode for mode in MODES if MODES[mode] or not KINDS[name].needs_join]
        turns = [cycle(chance.sample(each, len(each))) for each in (CLIENTS, modes)]
        for client, mode in islice(zip(*turns, strict=True), rounds):
            groups[KINDS[name].stage, client, mode].append(name)
    for (_, client, mode), names in groups.items():
        chance.shuffle(names)
        count = math.ceil(len(names) / _FAULTS_IN_A_RUN)
        runs += [Run(chance.getrandbits(32), client, mode, names[n::count]) for n in range(count)]
    return runs


def play(run, stage, folder):
    seconds, doing = {}, "the start"
    try:
        with Rig(stage, folder, run.client, run.mode, run.seed) as rig:
            for place, doing in enumerate(run.kinds):
                if (took := rig.suffer(KINDS[doing])) is not None:
                    seconds[place] = took
            doing = "the last check"
            rig.finish()
    except Exception:
        print(f"FAILED at {doing}: {run}\n{traceback.format_exc()}", flush=True)
        return Result(run, False, seconds, 0)
    print(f"Exact: {run.client}, {run.mode}: {'; '.join(run.kinds)}", flush=True)
    return Result(run, True, seconds, rig.traffic.records)


def play_all(runs, folder, jobs):
    """Brokers cost more than all else, so each stage is set up once."""

    def in_turn(make_stage, runs):
        with make_stage() as stage:
            return [play(run, stage, folder) for run in runs]

    by_stage = defaultdict(list)
    for run in runs:
        by_stage[KINDS[run.kinds[0]].stage].append(run)
    together = by_stage.pop(stages.shared, [])
    with stages.shared() as shared, ThreadPoolExecutor(jobs) as pool:
        tasks = [pool.submit(in_turn, *each) for each in by_stage.items()]
        tasks += [pool.submit(in_turn, lambda: nullcontext(shared), [run]) for run in together]
        try:
            return [result for task in tasks for result in task.result()]
        finally:
            pool.shutdown(cancel_futures=True)
