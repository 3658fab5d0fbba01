"""`make chaos`: every kind of fault on both clients, in runs that are each checked."""

import argparse
import math
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from tests.faults.kinds import KINDS
from tests.faults.rig import Rig
from tests.faults.traffic import MODES
from tests.harness import CLIENTS

_FAULTS_IN_A_RUN = 10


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
    """At least that many faults: each kind equally often on each client."""
    chance, runs = random.Random(seed), []
    rounds = math.ceil(faults / len(kinds) / len(CLIENTS))
    for client in CLIENTS:
        groups = defaultdict(list)
        for name in kinds:
            modes = [mode for mode in MODES if MODES[mode] or not KINDS[name].needs_join]
            for mode in islice(cycle(chance.sample(modes, len(modes))), rounds):
                groups[KINDS[name].stage, mode].append(name)
        for (_, mode), names in groups.items():
            chance.shuffle(names)
            count = math.ceil(len(names) / _FAULTS_IN_A_RUN)
            runs += [
                Run(chance.getrandbits(32), client, mode, names[n::count]) for n in range(count)
            ]
    chance.shuffle(runs)
    return runs


def play(run, folder):
    seconds, doing = {}, "the start"
    try:
        with (
            KINDS[run.kinds[0]].stage() as stage,
            Rig(stage, folder, run.client, run.mode, run.seed) as rig,
        ):
            for place, doing in enumerate(run.kinds):
                if (took := rig.suffer(KINDS[doing])) is not None:
                    seconds[place] = took
            doing = "the check"
            rig.finish()
    except Exception:
        print(f"FAILED at {doing}: {run}\n{traceback.format_exc()}", flush=True)
        return Result(run, False, seconds, 0)
    print(f"Exact: {run.client}, {run.mode}: {'; '.join(run.kinds)}", flush=True)
    return Result(run, True, seconds, rig.traffic.records)


def report(results):
    """Print the table. Returns whether every run was exact and every time within its limit."""
    table = Table("Fault", *CLIENTS, "Slowest", "Limit", box=None)
    good = all(result.passed for result in results)
    for name, kind in KINDS.items():
        met = [(r, place) for r in results for place, k in enumerate(r.run.kinds) if k == name]
        passes = [[r.passed for r, _ in met if r.run.client == client] for client in CLIENTS]
        cells = [f"{sum(each)} of {len(each)}" for each in passes]
        if times := [r.seconds[place] for r, place in met if place in r.seconds]:
            cells += [f"{max(times):.1f} s", f"{kind.limit} s"]
            good &= max(times) <= kind.limit
        if met:
            table.add_row(name, *cells)
    Console().print(table)
    return good


def main():
    parser = argparse.ArgumentParser("python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200, help="at least this many")
    parser.add_argument("--only", nargs="+", default=[""], help="kinds whose names hold these")
    parser.add_argument("--jobs", type=int, default=3, help="runs at a time")
    options = parser.parse_args()
    if not (kinds := [name for name in KINDS if any(text in name for text in options.only)]):
        parser.error(f"the kinds are: {'; '.join(KINDS)}")
    runs, began = plan(options.seed, options.faults, kinds), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="streamnb-chaos-"))
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(pool.map(lambda run: play(run, folder), runs))
    good = report(results)
    print(
        f"{sum(len(run.kinds) for run in runs)} faults in {len(runs)} runs, of which "
        f"{sum(result.passed for result in results)} were exact, over "
        f"{sum(result.records for result in results):,} records, in "
        f"{(time.monotonic() - began) / 60:.1f} minutes."
    )
    if not good:
        sys.exit(f"The workers' logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
