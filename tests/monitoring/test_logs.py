import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from datetime import datetime

import pytest

from tests.support import strict_json

PREAMBLE = """
import logging, sys, threading, warnings
from streamnb import logs
logs.configure(service=True)
log = logging.getLogger("streamnb.test")
def fail(*_):
    try:
        {}[sys.argv[1]]
    except KeyError as error:
        raise ValueError(sys.argv[1]) from error
"""


def run(code, stderr=subprocess.PIPE):
    command = [sys.executable, "-c", PREAMBLE + code, "an event's words"]
    return subprocess.run(command, stderr=stderr, text=True).stderr


def test_a_pipe_gets_one_json_object_for_each_message():
    code = "log.info('two\\nlines'); logging.getLogger('other').error('x'); warnings.warn('y')"
    lines = list(map(strict_json, run(code).splitlines()))
    assert [line["level"] for line in lines] == ["info", "error", "warning"]
    assert lines[0]["message"] == "two\nlines"
    assert datetime.fromisoformat(lines[0]["time"]).tzname() == "UTC"


@pytest.mark.parametrize(
    "code",
    ["fail()", "threading.Thread(target=fail).start()", "type('A', (), {'__del__': fail})()"],
)
def test_a_crash_is_json_and_quotes_no_value(code):
    output = run(code)
    line = strict_json(output)
    assert (line["level"], line["message"]) == ("error", "Unexpected ValueError")
    assert re.search(r"in fail\n.*KeyError\n.*in fail\n.*ValueError$", line["traceback"], re.DOTALL)
    assert "words" not in output


def test_a_job_that_outlives_the_command_does_not_speak_after_its_error():
    code = """
from streamnb import cli, errors
def serve(**_):
    logs.configure(service=True)
    job = lambda: (threading.main_thread().join(), log.warning("cut short"))
    threading.Thread(target=job).start()
    raise errors.Fatal("the cause")
cli.app = serve
cli.main()
"""
    assert strict_json(run(code))["message"] == "the cause"


def test_a_terminal_gets_plain_text_that_cannot_steer_it():
    ours, theirs = pty.openpty()
    run("log.warning('a \\x1b[2J topic'); fail()", theirs)
    os.close(theirs)
    output = ""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while more := terminal.read(4096):
            output += more.decode()
    assert re.match(r"\d\d:\d\d:\d\d warning: a \\x1b\[2J topic\r\n", output)
    assert "error: Unexpected ValueError\r\nTraceback" in output
    assert "words" not in output
