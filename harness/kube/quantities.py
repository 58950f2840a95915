"""Kubernetes quantities as exact fractions."""

import math
import re
from fractions import Fraction

Quantity = str | int | float

_BINARY = (("Ei", 2**60), ("Pi", 2**50), ("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_DECIMAL = (("E", 18), ("P", 15), ("T", 12), ("G", 9), ("M", 6), ("k", 3), ("", 0))
_FRACTIONAL = (("m", -3), ("u", -6), ("n", -9))
_SPELLING = re.compile(
    r"([+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40}))(?:[eE]([+-]?[0-9]{1,2})|([KMGTPE]i|[numkMGTPE]?))"
)
_NANO = 10**9


def parse_quantity(quantity: Quantity) -> Fraction:
    """Return the exact value of a Kubernetes quantity, such as `"500m"` or `"1.5Gi"`, as a `Fraction`.

    Like Kubernetes, it rounds anything finer than a billionth away from zero. Raises `ValueError` for what is no
    quantity.
    """
    if isinstance(quantity, str) and quantity.isascii() and quantity.isdecimal() and len(quantity) <= 40:
        return Fraction(int(quantity))
    match = _SPELLING.fullmatch(str(quantity).strip())
    if match is None:
        raise ValueError(f"{quantity!r} is not a quantity; write it like 2, 500m, 1.5Gi or 1e3")
    number, exponent, suffix = match.groups()
    if exponent is not None:
        scale = Fraction(10) ** int(exponent)
    elif suffix.endswith("i"):
        scale = Fraction(dict(_BINARY)[suffix])
    else:
        scale = Fraction(10) ** dict(_DECIMAL + _FRACTIONAL)[suffix]
    value = Fraction(number) * scale
    size = Fraction(math.ceil(abs(value) * _NANO), _NANO)
    return -size if value < 0 else size


def format_quantity(value: Fraction, *, binary: bool = False) -> str:
    """The canonical spelling: no fraction, and the largest suffix that loses nothing."""
    if value == 0:
        return "0"
    decimal = [(suffix, Fraction(10) ** power) for suffix, power in _DECIMAL + _FRACTIONAL]
    units = [(suffix, Fraction(size)) for suffix, size in _BINARY] + decimal if binary else decimal
    return next(f"{value / size}{suffix}" for suffix, size in units if (value / size).denominator == 1)


def format_amount(resource: str, value: Fraction) -> str:
    """An amount of a named resource, as Kueue writes it: sizes in bytes take binary suffixes if they can."""
    in_bytes = resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")
    return format_quantity(value, binary=in_bytes)
