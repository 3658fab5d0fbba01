"""Answers each job on standard input with its CPU seconds, in the checkout on `PYTHONPATH`.

It also runs against the last release, so it uses only what both have.
"""

import json
import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from benchmarks.streams import BATCH_ROWS, offline_for
from streamnb.cli import app


def engine(path: str, features: dict[str, Any], sections: dict[str, Any]) -> float:
    """JSON bytes to JSON bytes, from an empty model."""
    values, offline = Path(path).read_bytes().splitlines(), offline_for(features, **sections)
    began = time.process_time()
    for start in range(0, len(values), BATCH_ROWS):
        batch = values[start : start + BATCH_ROWS]
        result = offline.process(batch, range(start, start + len(batch)))
        assert not result.dead_letters, result.dead_letters[0]
    return time.process_time() - began


def command(*arguments: str) -> float:
    """A whole subcommand, but for starting Python."""
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        began = time.process_time()
        code = app(list(arguments), standalone_mode=False)
        assert not code, f"{arguments} exited with code {code}"
        return time.process_time() - began


if __name__ == "__main__":
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print({"engine": engine, "command": command}[job](*arguments), flush=True)
