import logging

import pytest


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("streamnb"), "propagate", True)
    return caplog


@pytest.fixture
def save(tmp_path):
    def save(content, name="sample"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
