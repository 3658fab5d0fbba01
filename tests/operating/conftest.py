from tests.cli.conftest import command
from tests.service.conftest import deploy
from tests.vectors.conftest import files

__all__ = ["command", "deploy", "files"]
