import pytest

from streamnb.embedding.model_files import find_model
from streamnb.errors import Fatal
from tests.conftest import _go_without
from tests.vectors.protocols import MODEL


@pytest.fixture(scope="module")
def files():
    """Those of a real model, which is fetched from the hub on the first run."""
    try:
        return find_model(MODEL)
    except Fatal as error:
        _go_without(str(error))
