"""Numbers as people read them: three digits, in the unit that suits their size."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence


def _digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def _scaled(value: float, units: Sequence[str], step: int = 1000) -> str:
    for unit in units[:-1]:
        if abs(value) < 999.5:
            return f"{_digits(value)}{unit}"
        value /= step
    return f"{_digits(value)}{units[-1]}"


def seconds(value: float) -> str:
    return _scaled(value * 1e9, [" ns", " µs", " ms", " s"])


def memory(value: float) -> str:
    return _scaled(value, [" B", " KiB", " MiB", " GiB", " TiB"], 1024)


def si(value: float, unit: str = "") -> str:
    gap = " " if unit else ""
    return _scaled(value, [f"{gap}{prefix}{unit}" for prefix in ["", "k", "M", "G", "T", "P"]])


def ratio(value: float) -> str:
    if value < 0.1:
        return f"{value:.2g}×"
    return f"{value:,.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}×"


def times(value: float) -> str:
    """A ratio as short as an axis needs it."""
    return f"{si(value)}×"


def error(value: float) -> str:
    """A relative error. Rounding reads best as a power of ten, and a real loss as a percentage."""
    if value >= 0.001:
        return percent(value)
    mantissa, exponent = f"{value:.1e}".split("e")
    return f"{mantissa.removesuffix('.0')}e{int(exponent)}" if value else "0"


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{1 if share < 0.0995 else 0}%}"


def number(value: float) -> str:
    """In full, since sizes that differ must look different."""
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:g}"


def interval(low: float, high: float, show: Callable[[float], str]) -> str:
    """Empty where there is none. A few rounds that disagree can give ends past all meaning."""
    if math.isnan(low):
        return ""
    return f"{show(low)} to {show(high)}" if high <= 1e4 * low else "very wide"


def margin(value: float, low: float, high: float) -> tuple[str, str]:
    """A ratio and its interval, with a third decimal where two would hide a small margin."""
    is_fine = (value < 1.05 and high < 1.15) or 1 < low < 1.005
    show = "{:,.3f}×".format if is_fine else ratio
    return show(value), interval(low, high, show)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
