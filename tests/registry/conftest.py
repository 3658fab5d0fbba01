from contextlib import ExitStack

import pytest

from tests.broker import Unavailable
from tests.conftest import _go_without
from tests.registry.apicurio import apicurio


@pytest.fixture(scope="session")
def port(tmp_path_factory):
    """That of a registry, which takes seconds to start: keep its tests in one file."""
    with ExitStack() as stack:
        try:
            found = stack.enter_context(apicurio(tmp_path_factory.mktemp("registry")))
        except Unavailable as error:
            _go_without(str(error))
        yield found
