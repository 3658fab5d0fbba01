"""The types that tell the JSON parser which fields to build. It passes over all others."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

_Scalar = str | int | float | bool | None
_Flat = _Scalar | list[_Scalar] | dict[str, _Scalar]
_Nested = _Scalar | list[_Flat] | dict[str, _Flat]
_Shallow = _Scalar | list[_Nested] | dict[str, _Nested]
"""A field that is read. The decoder leaves a deeper one to `parse`, which limits the depth."""
_NO_MEMBER = re.compile(r'["\\\x00-\x1f]')  # msgspec lets no struct have such a name


@lru_cache(maxsize=256)
def flat_struct(paths: tuple[str, ...], raw: frozenset[str]) -> Any:
    """A struct of these fields in order, null where absent; None unless each is a plain key."""
    if any("." in path or _NO_MEMBER.search(path) for path in paths):
        return None
    return _struct({path: msgspec.Raw if path in raw else _Shallow for path in paths}, None)


@lru_cache(maxsize=256)
def object_with(paths: frozenset[str]) -> Any:
    """An object of all that `lookup` may read for these paths.

    It is no TypedDict, in which msgspec 0.23 fails to find keys beyond ASCII.
    """
    if any(map(_NO_MEMBER.search, paths)):
        return dict[str, _Shallow]
    below: defaultdict[str, set[str]] = defaultdict(set)
    for path in paths:
        for place, character in enumerate(path):
            if character == ".":  # any dot may be a step down, or a part of a key
                below[path[:place]].add(path[place + 1 :])
    members = {key: _on_the_way_to(frozenset(rest)) for key, rest in below.items()}
    return _struct(members | dict.fromkeys(paths, _Shallow), msgspec.UNSET)


def _on_the_way_to(paths: frozenset[str]) -> Any:
    inner = object_with(paths)
    return inner | list[inner | list[_Shallow] | _Scalar] | _Scalar  # type: ignore[valid-type]


def _struct(members: Mapping[str, Any], default: object) -> Any:
    keys = {f"field_{number}": key for number, key in enumerate(members)}
    fields = [(name, members[key], default) for name, key in keys.items()]
    return msgspec.defstruct("Object", fields, rename=keys, gc=False)
