from contextlib import ExitStack

import pytest

from tests.harness import Deployment


@pytest.fixture
def deploy(kafka, tmp_path):
    """Makes a `Deployment` on the shared broker, and ends it with the test."""
    with ExitStack() as stack:

        def deploy(features, *arguments, address=kafka, **sections):
            deployment = Deployment(address, tmp_path, features, *arguments, **sections)
            return stack.enter_context(deployment)

        yield deploy
        for log in sorted(tmp_path.glob("*.log")):  # pytest shows this only for a failure
            print(f"--- {log.name}", *log.read_text().splitlines()[-15:], sep="\n")
