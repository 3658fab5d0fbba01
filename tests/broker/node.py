"""One broker's JVM."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.broker.jars import class_path

# A watcher waits for the end of standard input, which comes however the parent dies, and then
# kills its own process group: itself and the JVM.
TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) & exec "$@"'
_START_TIMEOUT = 120


class Node:
    def __init__(
        self, folder: Path, properties: Mapping[str, object], plugins: Path | None
    ) -> None:
        folder.mkdir()
        self._class_path = f"{class_path()}:{plugins}" if plugins else class_path()
        self.log = folder / "broker.log"
        self._file = folder / "server.properties"
        lines = {"log.dirs": folder / "data", **properties}.items()
        self._file.write_text("".join(f"{name}={value}\n" for name, value in lines))
        self._process: subprocess.Popen[bytes] | None = None

    def format(self, cluster_id: str, extra: Sequence[str]) -> None:
        self._run("kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", self._file, *extra)
        if self._wait():
            raise RuntimeError(f"Kafka could not format its storage:\n{self._tail()}")

    def launch(self) -> None:
        if self._process is None:
            self._run("kafka.Kafka", self._file)

    def await_start(self, retries: int = 2) -> None:
        """A broker may give up while it starts on a busy machine, and is then launched again."""
        assert self._process is not None
        deadline = time.monotonic() + _START_TIMEOUT
        while b"Kafka Server started" not in self.log.read_bytes():
            has_ended = self._process.poll() is not None
            if has_ended and retries:
                self._wait()
                self.launch()
                self.await_start(retries - 1)
            elif has_ended or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{self._tail()}")
            time.sleep(0.1)

    def signal(self, number: signal.Signals) -> None:
        """Send a signal, and wait for the exit or the freeze if it asks for one."""
        if self._process is not None:
            if number == signal.SIGSTOP:
                self._process.send_signal(signal.SIGCONT)  # or a second freeze is never reported
            self._process.send_signal(number)
            if number in (signal.SIGTERM, signal.SIGKILL):
                self._wait()
            elif number == signal.SIGSTOP:
                os.waitpid(self._process.pid, os.WUNTRACED)

    def _run(self, *arguments: str | os.PathLike[str]) -> None:
        java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        # Verifying the classes would take a third of the start.
        java += ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
        java += ["-Djava.net.preferIPv4Stack=true", "-cp", self._class_path]
        with self.log.open("wb") as log:
            self._process = subprocess.Popen(
                ["sh", "-c", TETHER, "sh", *java, *arguments],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _wait(self) -> int:
        process, self._process = self._process, None
        assert process is not None and process.stdin is not None
        with process.stdin:
            return process.wait(_START_TIMEOUT)

    def _tail(self) -> str:
        """From the first error on, since the lines of a shutdown would bury it."""
        text = self.log.read_text(errors="replace")
        return text[text.index(" ERROR ") :][:4000] if " ERROR " in text else text[-4000:]
