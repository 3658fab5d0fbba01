"""The command line within the test's own process, which spares each call a second of start-up."""

import logging
import sys

import pytest

from streamnb.cli import main


@pytest.fixture
def command(capfd, monkeypatch):
    """Gives the exit code, standard output and standard error."""
    logger = logging.getLogger("streamnb")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", logger.propagate)
    monkeypatch.setenv("COLUMNS", "80")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["streamnb", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capfd.readouterr()

    return command
