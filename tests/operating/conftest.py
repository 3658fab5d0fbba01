from tests.cli.conftest import command
from tests.service.conftest import deploy

__all__ = ["command", "deploy"]
