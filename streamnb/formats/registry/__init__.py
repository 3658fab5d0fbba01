"""Avro and Protobuf records to the JSON that their producers might have sent instead.

Only this module loads without the `registry` extra.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from streamnb.config import Config
from streamnb.errors import Fatal

if TYPE_CHECKING:
    from streamnb.formats.registry.transcoder import Transcoder

_NEEDED = "confluent_kafka", "fastavro", "grpc_tools", "authlib"


def require_extra(config: Config) -> None:
    if config.registry.url is not None and not all(map(find_spec, _NEEDED)):
        raise Fatal(
            "[registry] needs the packages for Avro and Protobuf. In your clone of streamnb, "
            'run: pip install ".[registry]"'
        )


def open_registry(config: Config) -> "Transcoder | None":
    """None without `registry.url`. Raises `Transient` unless the registry answers."""
    if config.registry.url is None:
        return None
    require_extra(config)
    from streamnb.formats.registry.transcoder import Transcoder

    return Transcoder(config)
