"""Answers each job on standard input with its CPU seconds and its seconds on the clock."""

import json
import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.streams import offline_for
from streamnb.cli import app
from streamnb.pipeline.engine import batch_rows


def _now() -> np.ndarray:
    return np.array([time.process_time(), time.perf_counter()])


def engine(path: str, features: dict[str, Any], sections: dict[str, Any]) -> np.ndarray:
    """JSON bytes to JSON bytes, from an empty model."""
    values, offline = Path(path).read_bytes().splitlines(), offline_for(features, **sections)
    rows, began = batch_rows(offline.router.config), _now()
    for start in range(0, len(values), rows):
        batch = values[start : start + rows]
        result = offline.process(batch, range(start, start + len(batch)))
        assert not result.dead_letters, result.dead_letters[0]
    return _now() - began


def command(*arguments: str) -> np.ndarray:
    """A whole subcommand, but for starting Python."""
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        began = _now()
        code = app(list(arguments), standalone_mode=False)
        assert not code, f"{arguments} exited with code {code}"
        return _now() - began


if __name__ == "__main__":
    for line in sys.stdin:
        job, *arguments = json.loads(line)
        print(*{"engine": engine, "command": command}[job](*arguments), flush=True)
