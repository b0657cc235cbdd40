"""The two rows that Orange puts under the header: each column's type, and its role."""

from collections.abc import Sequence
from itertools import zip_longest

_DISCRETE = {"d", "discrete", "categorical"}
_TYPES = _DISCRETE | {"c", "continuous", "numeric", "s", "string", "text", "t", "time"}
_UNUSED = {"meta", "m", "ignore", "i", "weight", "w"}
_ROLES = _UNUSED | {"class", "c"}


def orange_columns(names: Sequence[str], body: Sequence[Sequence[str]]) -> dict[str, str] | None:
    """What the first two rows declare, in the terms of the flags; or None if they are data."""
    if len(body) < 3:
        return None
    types = [cell.strip().lower() for cell in body[0]]
    roles = [{word for word in cell.lower().split() if "=" not in word} for cell in body[1]]
    words = set[str]().union(*roles)
    # A discrete column may list its levels in place of a type.
    if not (words <= _ROLES and all(not kind or kind in _TYPES or " " in kind for kind in types)):
        return None
    are_levels = any(kind and kind == cell for row in body[2:] for kind, cell in zip(types, row, strict=False))
    if not any(len(word) > 1 for word in words) and (are_levels or not (all(types) and _TYPES.intersection(types))):
        return None
    declared = {}
    for name, kind, role in zip_longest(names, types[: len(names)], roles[: len(names)]):
        if role and role & _UNUSED:
            declared[name] = "unused"
        elif kind and (kind in _DISCRETE or " " in kind):
            declared[name] = "categorical"
    return declared
