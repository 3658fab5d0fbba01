"""Someone who follows a page of the docs to the letter."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
import uuid
from pathlib import Path

from streamnb.config import Config
from tests.harness.process import Process
from tests.monitoring.running import until
from tests.support import toml_of

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:`(\S+)`:\n\n)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
"""The name of the file that it is to be saved as, if any; its language; its text."""


def check_installing(program, *arguments):
    """`make` and `pip` would take minutes, so only what they name is looked up."""
    if program == "make":
        assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        return
    assert (program, arguments[0]) == ("pip", "install"), f"no test runs {program}"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = re.findall(r"\w+", arguments[-1].partition("[")[2])
    assert set(extras) <= project["optional-dependencies"].keys()


class Reader:
    """Saves each file that a page shows, and runs each of its commands."""

    def __init__(self, command, kafka):
        self._command, self._kafka = command, kafka
        self._prefix = _new_prefix()
        self._workers, self._watchers = {}, []

    def follow(self, page):
        """For each subcommand, what its runs printed. One that goes on gives its `Process`."""
        printed = {}
        for name, language, text in BLOCK.findall((ROOT / page).read_text()):
            if language == "sh":
                for line in text.splitlines():
                    self._type(shlex.split(line, comments=True), printed)
            elif language == "toml":
                self._take_config(name, text)
            elif name:
                Path(name).write_text(text)
        return printed

    def save_config(self, path, text):
        """On the test's broker, and under names of its own, since tests share that broker."""
        named = r'^(name = "|input_topics = \[")'
        config = tomllib.loads(re.sub(named, rf"\g<1>{self._prefix}-", text, flags=re.M))
        Path(path).write_text(toml_of(config | {"kafka": config.get("kafka", {}) | self._kafka}))

    def close(self):
        for process in [*self._workers.values(), *self._watchers]:
            process.kill()

    def _take_config(self, name, text):
        """A part of a config is only checked, as it may name the user's own cluster."""
        tables = tomllib.loads(text)
        Config.model_validate({"name": "any", "features": {"body": "text"}} | tables)
        if name and "name" in tables:
            self.save_config(name, text)

    def _type(self, words, printed):
        match words:
            case ["python3", *arguments]:
                line = " ".join([shlex.quote(sys.executable), *arguments])
                subprocess.run(line, shell=True, check=True)
            case ["streamnb", "init", *arguments, ">", path]:
                self._prefix = _new_prefix()  # it is for another cluster than what came before
                self.save_config(path, self._run("init", *arguments))
            case ["streamnb", name, *arguments]:
                run = {"serve": self._serve, "watch": self._watch}.get(name, self._run)
                printed.setdefault(name, []).append(run(name, *arguments))
            case _:
                check_installing(*words)

    def _serve(self, *arguments):
        config = _config_in(arguments)
        if config in self._workers:
            self._workers[config].stop()
        worker = self._workers[config] = _start(arguments)
        until(lambda: "info: Reading " in worker.log or worker.code is not None)
        assert worker.code is None, worker.log
        return worker

    def _watch(self, *arguments):
        if "--count" in arguments:
            return self._run(*arguments)
        self._watchers.append(_start(arguments))
        return self._watchers[-1]

    def _run(self, *arguments):
        code, out, err = self._command(*arguments)
        assert code == 0, err
        for config in self._workers if arguments[0] in ("send", "replay") else ():
            until(lambda config=config: self._is_idle(config))
        return out

    def _is_idle(self, config):
        return json.loads(self._command("status", "--json", "-c", config)[1])["lag"] == 0


def _new_prefix():
    return uuid.uuid4().hex[:8]


def _config_in(arguments):
    name = arguments[arguments.index("-c") + 1] if "-c" in arguments else "streamnb.toml"
    return Path(name).absolute()


def _start(arguments):
    """The process has another working folder, so a last `-c` gives it the config's whole path."""
    log = Path(f"{uuid.uuid4().hex}.log").absolute()
    return Process([*arguments, "-c", _config_in(arguments)], log)
