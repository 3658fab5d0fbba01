"""The short ways of writing a feature."""

import difflib
from typing import Any

from streamnb.features import TYPES


def _is_feature(item: tuple[str, Any]) -> bool:
    key, value = item
    return isinstance(value, dict) or (
        value in TYPES and not difflib.get_close_matches(key, ["type"])
    )


def spell_out(features: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Expand `body = "text"`, and undo the nesting that TOML makes of `user.country = ...`."""
    spelled: dict[str, Any] = {}
    for name, value in features.items():
        if isinstance(value, dict) and value and all(map(_is_feature, value.items())):
            spelled |= spell_out(value, f"{prefix}{name}.")
        else:
            spelled[prefix + name] = {"type": value} if isinstance(value, str) else value
    return spelled
