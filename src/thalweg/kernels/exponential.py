"""Exponentials and logarithms that vectorise, as calls to the C library do not.

NumPy has its own only for AVX-512. Elsewhere it takes several times as long as these.
"""

from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from thalweg.kernels.compiler import inner_kernel, kernel

LOG2_E, LOG_2 = float(np.log2(np.e)), float(np.log(2))
BIAS = 2.0**52 + 1023  # the last bits of k + BIAS are the exponent of 2ᵏ
SHIFTED = int(np.float64(2.0**52).view(np.int64))  # with an exponent added, the bits of k + BIAS


def _shortened(taylor: Any, domain: tuple[float, float], terms: int) -> tuple[float, ...]:
    """A series in fewer terms, by way of Chebyshev's basis. The highest power is first."""
    shorter = Polynomial(taylor).convert(domain, Chebyshev).truncate(terms)
    return tuple(shorter.convert(kind=Polynomial).coef[::-1].tolist())


# (2ᶠ − 1) / f for f within ±½, and (artanh(s) / s − 1) / s² for s within ±⅓, in powers of s².
POWER_SERIES = _shortened(np.cumprod(LOG_2 / np.arange(1, 14)), (-0.5, 0.5), 10)
LOG_SERIES = _shortened(1 / np.arange(3, 44, 2), (0, 1 / 9), 10)


@inner_kernel
def two_to(power: float) -> float:
    """2ᵏ·2ᶠ with k whole, to the last digit or two, for a power from −1022 to 1023."""
    k = np.rint(power)
    f, even, odd = power - k, POWER_SERIES[0], POWER_SERIES[1]
    square = f * f
    for i in range(2, len(POWER_SERIES), 2):  # each step waits for the last, so two chains pay
        even, odd = even * square + POWER_SERIES[i], odd * square + POWER_SERIES[i + 1]
    two_to_k = np.int64(np.float64(k + BIAS).view(np.int64) << 52).view(np.float64)
    return (1 + f * odd + square * even) * two_to_k


@kernel
def _exp(x: Any, out: Any) -> bool:
    usual = True
    for i in range(len(x)):
        power = LOG2_E * x[i]
        usual &= power < 1023
        out[i] = two_to(power) if power > -1021 else 0.0
    return usual


@kernel
def _log1p(x: Any, out: Any) -> bool:
    """log(1 + x) = 2·artanh(s), for s = x / (2 + x). Past 1, powers of two come out first."""
    usual = True
    for i in range(len(x)):
        usual &= (x[i] >= 0) & (x[i] < 1e300)
        bits = np.float64(1 + x[i]).view(np.int64) >> 52
        k = np.int64(bits + SHIFTED).view(np.float64) - BIAS
        rest = (1 + x[i]) * np.int64((2046 - bits) << 52).view(np.float64) - 1 if k else x[i]
        twice = rest / (1 + rest / 2)
        square = twice * twice / 4 if twice > 1e-30 else 0.0  # or it could be a slow subnormal
        total = 0.0
        for coefficient in LOG_SERIES:
            total = total * square + coefficient
        out[i] = twice + twice * square * total + k * LOG_2
    return usual


def _or_else(quick: Any, general: Any) -> Any:
    """The `quick` kernel says whether every entry was within its range."""

    def function(x: Any) -> Any:
        if x.dtype == np.float64 and x.flags.forc and x.flags.writeable:
            out = np.empty_like(x)
            if quick(x.ravel("K"), out.ravel("K")):
                return out
        return general(x)

    return function


class Quick:
    """NumPy, with these two in place of its own. A result below 1e-307 becomes zero."""

    exp = staticmethod(_or_else(_exp, np.exp))
    log1p = staticmethod(_or_else(_log1p, np.log1p))

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)
