"""Declarations and settings as JSON, and back. Only the classes listed here are ever built."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from bayesnb.arguments import is_list, plain
from bayesnb.columns import Column, SuperParent
from bayesnb.data.features import Feature
from bayesnb.data.schema import Schema
from bayesnb.errors import InvalidTypeError, show
from bayesnb.priors import ByClass, NormalInverseGamma, Prevalence, Priors, VarianceFloor


def _with_subclasses(kind: type[Any]) -> list[type]:
    own: list[type] = [sub for sub in kind.__subclasses__() if sub.__module__.startswith("bayesnb.")]
    return [kind, *(descendant for sub in own for descendant in _with_subclasses(sub))]


# The names of these classes and of their fields are part of the file format.
_KINDS = {
    kind.__name__: kind
    for root in (Column, Feature, Schema, Priors, ByClass, NormalInverseGamma, Prevalence, VarianceFloor, SuperParent)
    for kind in _with_subclasses(root)
}


def encode(value: Any, tokenizers: list[Callable[..., Any]]) -> Any:
    """A value as JSON's types. A tokenizer becomes its position in `tokenizers`, where it is added if it is new."""
    value = plain(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dataclass(value) and _KINDS.get(type(value).__name__) is type(value):
        return {type(value).__name__: {own.name: encode(getattr(value, own.name), tokenizers) for own in fields(value)}}
    if isinstance(value, tuple | range):
        return [own if type(own) is str else encode(own, tokenizers) for own in value]
    if hasattr(value, "items"):
        return {"dict": [encode(pair, tokenizers) for pair in value.items()]}
    if is_list(value):
        return {"list": encode(tuple(value), tokenizers)}
    if not callable(value):
        raise InvalidTypeError(
            f"A model file can't hold {show(value)}. Use bayesnb's own declarations and plain values."
        )
    if value not in tokenizers:
        tokenizers.append(value)
    return {"tokenizer": tokenizers.index(value)}


def decode(value: Any, tokenizers: Sequence[Callable[..., Any]]) -> Any:
    """The value that `encode` was given."""
    if isinstance(value, list):
        return tuple(own if type(own) is str else decode(own, tokenizers) for own in value)
    if not isinstance(value, Mapping):
        return value
    [(kind, content)] = value.items()
    if kind == "tokenizer":
        return tokenizers[content]
    if kind in ("dict", "list"):
        return (dict if kind == "dict" else list)(decode(content, tokenizers))
    if content.keys() != {own.name for own in fields(_KINDS[kind])}:
        raise ValueError(f"a {kind} has the wrong fields")
    return _KINDS[kind](**{name: decode(own, tokenizers) for name, own in content.items()})
