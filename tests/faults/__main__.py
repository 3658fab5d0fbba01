"""`make chaos`: every kind of fault on both clients, in runs that are each checked."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

from tests.faults.kinds import KINDS
from tests.faults.runs import plan, play_all
from tests.harness import CLIENTS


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
    parser.add_argument("--jobs", type=int, default=4, help="runs at a time")
    options = parser.parse_args()
    if not (kinds := [name for name in KINDS if any(text in name for text in options.only)]):
        parser.error(f"the kinds are: {'; '.join(KINDS)}")
    runs, began = plan(options.seed, options.faults, kinds), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="streamnb-chaos-"))
    results = play_all(runs, folder, options.jobs)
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
