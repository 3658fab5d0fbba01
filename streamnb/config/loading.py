"""Reading the file, and the environment over it."""

import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from streamnb.config.shorthand import spell_out
from streamnb.config.table import message_of, section_of
from streamnb.config.whole import Config
from streamnb.errors import Fatal
from streamnb.features import TYPES


class _ConfigWithEnvironment(BaseSettings, Config):
    model_config = SettingsConfigDict(env_prefix="STREAMNB_", env_nested_delimiter="__")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_config(path: Path) -> Config:
    """Read a config file and apply the environment. Raises `Fatal`, naming each fault."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(table.get("features"), dict):  # first, so that the environment can add to one
            table["features"] = spell_out(table["features"])
        config = _ConfigWithEnvironment(**table)
    except FileNotFoundError:
        raise Fatal(
            f"There is no config file at {path}. Name one with -c, or make one with "
            "`streamnb init SAMPLE --label FIELD`."
        ) from None
    except ValidationError as error:
        raise Fatal("\n".join(f"{path}: {_describe(e)}" for e in error.errors())) from None
    except RecursionError:
        raise Fatal(f"{path}: it is nested too deeply to be a config") from None
    except (OSError, ValueError) as error:
        raise Fatal(f"{path}: {error}") from None
    config._folder = path.parent
    for feature in config.features.values():
        feature.locate(config.folder)
    return config


def _describe(error: ErrorDetails) -> str:
    place = list(map(str, error["loc"]))
    if place[:1] == ["features"]:
        del place[2:3]  # the type, which pydantic inserts after the feature's name
    message = message_of(error)
    if error["type"].startswith("union_tag"):
        message = f"type must be one of {', '.join(TYPES)}"
    elif place == ["features"] and error["type"] == "too_short":
        message = 'name at least one, such as body = { type = "text" }'
    elif place[:1] == ["features"] and error["type"] == "model_attributes_type":
        home = section_of(place[-1])
        message = (
            f"it belongs under [{home}]" if home else 'expected a table like { type = "text" }'
        )
    return f"{'.'.join(place)}: {message}" if place else message
