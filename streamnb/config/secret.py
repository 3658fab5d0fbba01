"""A config value that may be kept elsewhere: `{ env = "NAME" }` or `{ file = "path" }`."""

import os
from pathlib import Path


def read_secret(value: object, folder: Path) -> str:
    """Raises `ValueError`, whose message never repeats the value."""
    # A file ends in a line break, and so does a variable that was filled from one.
    return _text(value, folder).rstrip("\r\n")


def _text(value: object, folder: Path) -> str:
    match value:
        case str() | int():
            return str(value)
        case {"env": str(variable), **rest} if not rest:
            if variable not in os.environ:
                raise ValueError(f"the environment variable {variable!r} is not set")
            return os.environ[variable]
        case {"file": str(file), **rest} if not rest:
            return _read(folder / Path(file).expanduser())
    raise ValueError('expected text, a whole number, { env = "NAME" } or { file = "path" }')


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text") from None
