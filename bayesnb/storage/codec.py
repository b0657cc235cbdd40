"""Declarations and settings as JSON, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from bayesnb.arguments import is_list, plain
from bayesnb.storage.names import STORED

Json = Any

_NAMES = {kind: name for name, (kind, _) in STORED.items()}


def encode(value: Any, code: list[object]) -> Json:
    """A value as JSON's types. What has none, such as a tokenizer, is added to `code` and stored as its position."""
    value = plain(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if name := _NAMES.get(type(value)):
        stored = zip(STORED[name][1].split(), fields(value), strict=True)
        return {name: {key: encode(getattr(value, item.name), code) for key, item in stored}}
    if isinstance(value, tuple | range):
        return [entry if type(entry) is str else encode(entry, code) for entry in value]
    if hasattr(value, "items"):
        return {"dict": [encode(pair, code) for pair in value.items()]}
    if is_list(value):
        return {"list": encode(tuple(value), code)}
    if value not in code:
        code.append(value)
    return {"tokenizer": code.index(value)}


def decode(value: Json, code: Sequence[object]) -> Any:
    """The value that `encode` was given."""
    if isinstance(value, list):
        return tuple(entry if type(entry) is str else decode(entry, code) for entry in value)
    if not isinstance(value, Mapping):
        return value
    [(name, content)] = value.items()
    if name == "tokenizer":
        return code[content]
    if name in ("dict", "list"):
        return (dict if name == "dict" else list)(decode(content, code))
    kind, keys = STORED[name][0], STORED[name][1].split()
    if content.keys() != set(keys):
        raise ValueError(f"a {name} has the wrong fields")
    return kind(*(decode(content[key], code) for key in keys))
