"""`python -m benchmarks [PART...]` runs the benchmarks, on Linux."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import engine, growth, http, latency, throughput

PARTS = {
    "peers": engine.peers,
    "start-up": engine.start_up,
    "lessons": engine.lessons,
    "throughput": throughput.throughput,
    "latency": latency.latency,
    "api": http.api,
    "idle": latency.idle,
    "scaling": growth.scaling,
    "memory": growth.memory,
}


def main(names: list[str]) -> None:
    if not set(names) <= PARTS.keys():
        sys.exit(f"The parts are: {', '.join(PARTS)}")
    if not os.environ.get("STREAMNB_TEST_DATA"):
        sys.exit("Set STREAMNB_TEST_DATA to the folder of public data sets: docs/development.md.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would count as the peers' CPU time
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
