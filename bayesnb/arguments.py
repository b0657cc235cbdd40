"""Checks of the plain arguments that users pass."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from bayesnb import limits
from bayesnb.errors import InvalidTypeError, InvalidValueError, show, suggest


def number(name: str, value: Any, *, least: float = -math.inf, above: float = -math.inf) -> float:
    """`value` as a finite float within the given bounds."""
    value = plain(value)
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InvalidTypeError(f"{name} must be a number, not {show(value)}.")
    if not math.isfinite(value):
        raise InvalidValueError(f"{name} must be a finite number, not {show(value)}.")
    if value < least:
        raise InvalidValueError(f"{name} must be at least {least:g}, not {show(value)}.")
    if value <= above:
        raise InvalidValueError(f"{name} must be above {above:g}, not {show(value)}.")
    return float(value)


def pseudo_count(name: str, value: Any, *, positive: bool = False) -> float:
    """`value` as a number of rows, real or imagined."""
    count = number(name, value, least=0, above=0 if positive else -math.inf)
    if count > limits.COUNT:
        raise InvalidValueError(f"{name} must be at most {limits.COUNT:g}, not {show(value)}.")
    return count


def whole(name: str, value: Any, *, least: int = 0) -> int:
    """`value` as an int that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InvalidTypeError(f"{name} must be a whole number, not {show(value)}.")
    if int(value) < least:
        raise InvalidValueError(f"{name} must be at least {least}, not {show(value)}.")
    return int(value)


def choice(name: str, value: Any, options: tuple[str | None, ...]) -> Any:
    """`value`, if it is one of the options."""
    if not (value is None or isinstance(value, str)) or value not in options:
        raise InvalidValueError(f"{name} can't be {show(value)}. {suggest(value, options)}")
    return value


def mass(value: Any) -> float:
    """The `prob` of an interval."""
    prob = number("prob", value)
    if not 0 < prob < 1:
        raise InvalidValueError(f"prob must lie between 0 and 1, such as 0.9 for a 90% interval, not {show(value)}.")
    return prob


def draw_count(value: Any, *, least: int = 1) -> int:
    """The number of posterior draws."""
    draws = whole("draws", value, least=least)
    limits.refuse_above(limits.DRAWS, draws, "The number of draws", "A few thousand are enough for an interval.")
    return draws


def is_list(value: Any) -> bool:
    """Whether `value` is a list of things in any of its usual forms."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0
    )


def plain(value: Any) -> Any:
    """A NumPy or JAX scalar as a Python one, and anything else as it is."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def distinct_values(name: str, values: Any) -> tuple[Any, ...]:
    """A declared list of levels or labels: strings, booleans or numbers, none of them twice."""
    if not is_list(values):
        raise InvalidTypeError(f"{name} must be a list, not {show(values)}.")
    listed = tuple(map(plain, values))
    seen = set()
    for value in listed:
        if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
            raise InvalidTypeError(f"{name} may hold strings, booleans and finite numbers, not {show(value)}.")
        if value in seen:
            raise InvalidValueError(f"{name} lists {show(value)} twice. Remove one.")
        seen.add(value)
    if not listed:
        raise InvalidValueError(f"{name} is empty. List at least one, or leave it out.")
    return listed
