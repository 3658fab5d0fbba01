"""`python -m benchmarks [PART...]` runs the benchmarks, on Linux."""

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import (
    accuracy,
    engine,
    growth,
    hazards,
    http,
    latency,
    paths,
    peer_accuracy,
    tenants,
    throughput,
    vectors,
    workers,
)

PARTS = {
    "accuracy": accuracy.accuracy,
    "hazards": hazards.hazards,
    "spoilers": accuracy.spoilers,
    "vectors": vectors.vectors,
    "peers": engine.peers,
    "paths": paths.paths,
    "python": paths.python_api,
    "start-up": engine.start_up,
    "lessons": engine.lessons,
    "throughput": throughput.throughput,
    "late-labels": paths.late_labels,
    "workers": workers.workers,
    "latency": latency.latency,
    "api": http.api,
    "idle": latency.idle,
    "scaling": growth.scaling,
    "memory": growth.memory,
    "tenants": tenants.tenants,
}
ON_REQUEST = {"peer-accuracy": peer_accuracy.peer_accuracy, "forests": peer_accuracy.forests}
"""The peers take many minutes over these. Named together, the two share their runs."""


def main(names: list[str]) -> None:
    known = PARTS | ON_REQUEST
    if not set(names) <= known.keys():
        sys.exit(f"The parts are: {', '.join(known)}")
    if not os.environ.get("STREAMNB_TEST_DATA"):
        sys.exit("Set STREAMNB_TEST_DATA to the folder of public data sets: docs/development.md.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would count as the peers' CPU time
    for name in names or PARTS:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            known[name](Path(folder))
        print(f"\n{name} took {time.monotonic() - began:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
