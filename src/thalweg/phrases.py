"""Numbers and lists as a person would write them."""

import math
from collections import Counter
from collections.abc import Iterable
from numbers import Integral
from typing import Any


def number(value: Any, digits: int = 4) -> str:
    """So many significant digits, but never fewer than the whole part has: 293,081 or 0.1651."""
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def count(n: int, noun: str) -> str:
    plural = {"class": "classes", "category": "categories"}.get(noun, f"{noun}s")
    return f"{n:,} {noun if n == 1 else plural}"


def tally(nouns: Iterable[str]) -> str:
    """3 numbers and 1 date."""
    return listing(count(n, noun) for noun, n in Counter(nouns).items())


def listing(items: Iterable[str], most: int = 8) -> str:
    """a, b and c."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
