"""The errors and warnings that bayesnb raises."""

import difflib
import reprlib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class BayesNBError(Exception):
    """The base of every error that bayesnb raises on purpose."""


class InvalidValueError(BayesNBError, ValueError):
    """A cell, label, weight, setting or file holds a value that can't be used."""


class InvalidTypeError(BayesNBError, TypeError, ValueError):
    """An input is of a type that can't be used. It is a ValueError too, since scikit-learn raises either."""


class LimitError(InvalidValueError):
    """An input is larger than a stated limit."""


class BayesNBWarning(UserWarning):
    """The base of every warning that bayesnb gives."""


class UnseenLevelWarning(BayesNBWarning):
    """A row to predict holds a level that the model has never seen, and that cell was skipped."""


def warn(message: str, category: type[Warning] = BayesNBWarning) -> None:
    """Give a warning that points at the caller's line, however deep in the package it arose."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesnb."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 60


def show(value: object) -> str:
    """A value as a message quotes it: short, and without NumPy's type name."""
    is_numpy_scalar = getattr(value, "shape", None) == () and hasattr(value, "item")
    return _SHORT.repr(value.item() if is_numpy_scalar else value)  # type: ignore[attr-defined]


def show_all(values: Iterable[object], most: int = 8) -> str:
    """The first few values, as a message lists them."""
    listed = list(values)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(show, listed[:most])) + rest


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists them."""
    by_spelling = {str(option).casefold(): option for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    if nearest:
        return f"Did you mean {show(by_spelling[nearest[0]])}?"
    return f"Choose from {show_all(by_spelling.values())}."
