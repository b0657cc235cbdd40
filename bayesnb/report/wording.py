"""Numbers and names as the page writes them."""

import math
from typing import Any

_MOST_FACTOR = 1_000


def percent(share: float, fine: bool = False) -> str:
    """A share, with a decimal if asked or near the ends. Nothing rounds to all or to none."""
    if share in (0, 1) or (0.05 <= share <= 0.95 and not fine):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def chance(probability: float) -> str:
    """A model's probability, which is never written as a certainty."""
    return percent(min(max(probability, 1e-9), 1 - 1e-9))


def small_percent(share: float) -> str:
    """A share that may be tiny, as a word's is."""
    return chance(share) if share >= 0.1 else "<0.01%" if share < 1e-4 else f"{100 * share:.{1 + (share < 0.01)}f}%"


def measure(value: float, width: float) -> str:
    """A measurement, with the digits that tell points on an axis of this width apart."""
    decimals = 2 - math.floor(math.log10(width)) if width > 0 else 2
    if decimals > 8 or abs(value) >= 1e12:
        return f"{value:.{min(max(decimals + math.floor(math.log10(abs(value) or width or 1)), 1), 12)}e}"
    return f"{value:z{',' if abs(value) >= 10_000 else ''}.{max(decimals, 0)}f}"  # No comma in a year.


def between(ends: tuple[float, float]) -> str:
    """The numbers from one end to the other."""
    low, high = ends
    if low == high:
        return shortened(low)
    return " to ".join(min(shortened(end), measure(end, high - low), key=len) for end in ends)


def factor(ratio: float) -> str:
    """A ratio of 1 or more. Beyond a thousand its digits mean nothing."""
    return f">{_MOST_FACTOR:,}" if ratio > _MOST_FACTOR else f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.1f}"


def counted(count: int, noun: str = "", plural: str = "") -> str:
    """A count, with its noun if it has one."""
    return f"{count:,} {noun if count == 1 or not noun else plural or noun + 's'}".strip()


def shortened(value: Any, most: int = 48) -> str:
    """A name that fits. Long names often differ only at the end, so the middle goes."""
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) :]}"


def along(value: float, low: float = 0, high: float = 1) -> str:
    """A position on an axis, as a CSS length."""
    return f"{min(max((value - low) / (high - low), 0), 1) if high > low else 0.5:.1%}"
