"""One run of the `streamnb` command, as a process of its own."""

import json
import signal
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path

_asking = threading.Lock()


@cache
def _server():
    return subprocess.Popen(
        [sys.executable, "-m", "tests.harness.fork_server"],
        cwd=Path(__file__).parents[2],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def _ask(**request):
    with _asking:
        print(json.dumps(request), file=_server().stdin, flush=True)
        return json.loads(_server().stdout.readline())


class Process:
    """`prelude` names a function, as `module:name`, that the process calls first."""

    def __init__(self, arguments, log, env=None, prelude=None):
        self.log_path = log
        log.touch()
        arguments = list(map(str, arguments))
        self.pid = _ask(arguments=arguments, log=str(log), env=env or {}, prelude=prelude)

    @property
    def log(self):
        """Standard output and standard error, with the service's JSON lines made plain."""
        return "\n".join(map(_plain, self.log_path.read_text().splitlines()))

    @property
    def code(self):
        """The exit code, or None while it runs."""
        return self.signal(0)

    @property
    def peak_memory(self):
        """In bytes, on Linux."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) << 10

    def signal(self, number):
        return _ask(pid=self.pid, signal=int(number))

    def wait(self, seconds=60):
        deadline = time.monotonic() + seconds
        while (code := self.code) is None:
            assert time.monotonic() < deadline, f"still running after {seconds} s:\n{self.log}"
            time.sleep(0.02)
        return code

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, self.log

    def kill(self):
        self.signal(signal.SIGKILL)
        self.wait()

    def freeze(self):
        self.signal(signal.SIGSTOP)

    def thaw(self):
        self.signal(signal.SIGCONT)


def _plain(line):
    try:
        entry = json.loads(line)
        return f"{entry['time'][11:23]} {entry['level']}: {entry['message']}"
    except (ValueError, KeyError, TypeError):
        return line
