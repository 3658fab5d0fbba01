"""The processes in which work is timed: a peer's, or streamnb's."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

PEERS_PYTHON = Path(".venv-peers/bin/python").absolute()


class Seconds(NamedTuple):
    cpu: float
    wall: float


class Stopwatch:
    """A process of `benchmarks/stopwatch.py`, which stays warm from job to job."""

    def __init__(self, folder: Path) -> None:
        self._log = folder / "stopwatch.log"
        command = [sys.executable, "-m", "benchmarks.stopwatch"]
        with self._log.open("w") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(command, text=True, stderr=log, **pipes)

    def engine(self, path: Path, features: dict[str, Any], **sections: Any) -> Seconds:
        return self._seconds("engine", path, features, sections)

    def command(self, *arguments: str | Path) -> Seconds:
        return self._seconds("command", *arguments)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _seconds(self, *job: Any) -> Seconds:
        print(json.dumps(job, default=str), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, self._log.read_text()[-4000:]
        return Seconds(*map(float, answer.split()))


def one_pass(python: str | Path, entrant: str, path: Path, *options: str) -> dict[str, float]:
    """The µs per event and the accuracy that `benchmarks.one_pass` finds."""
    command = [python, "-m", "benchmarks.one_pass", entrant, path, *options]
    return dict(json.loads(subprocess.check_output(command)))


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_bytes(pid: int | str = "self") -> int:
    """The most memory that the process has held."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0])
