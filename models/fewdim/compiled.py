"""The decorator for numba kernels, and the float32 functions that let their loops vectorise.

A call to the C library's exp or log keeps a loop scalar. numba's cache does not notice an edit to
this file, so delete the cached kernels after one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

f32: Any = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
LN2 = f32(np.log(2))

# Every fast-math licence but those that assume finite values: divergence must stay visible.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "nogil": True,
}


def kernel(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


@inlined
def exp(x: float) -> float:
    """e^x as 2^k e^r with |r| < 0.35; relative error under 1e-5."""
    x = f32(-60) if x < f32(-60) else x
    x = f32(60) if x > f32(60) else x
    k = np.floor(x * f32(1 / np.log(2)) + HALF)
    r = x - k * LN2
    square = r * r
    series = ONE + r + square * (HALF + r * f32(1 / 6) + square * (f32(1 / 24) + r * f32(1 / 120)))
    result: float = series * np.int32((np.int32(k) + 127) << 23).view(np.float32)
    return result


@inlined
def log(x: float) -> float:
    """ln x for x > 0, from its exponent bits and the atanh series of its mantissa."""
    bits = f32(x).view(np.int32)
    k = np.int32((bits - 0x3F3504F3) >> 23)  # The mantissa lands between sqrt(1/2) and sqrt(2).
    mantissa = np.int32(bits - (k << 23)).view(np.float32)
    s = (mantissa - ONE) / (mantissa + ONE)
    square = s * s
    series = TWO + square * (f32(2 / 3) + square * (f32(2 / 5) + square * f32(2 / 7)))
    result: float = f32(k) * LN2 + s * series
    return result


@inlined
def sigmoid(x: float) -> float:
    result: float = ONE / (ONE + exp(-x))
    return result
