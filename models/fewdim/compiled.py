"""The decorator for numba kernels, and the float32 functions that let their loops vectorise.

A call to the C library's exp or log keeps a loop scalar.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import platformdirs

f32: Any = np.float32
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
LN2 = f32(np.log(2))

# Every fast-math licence but those that assume finite values: divergence must stay visible.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    # Otherwise a process that has just compiled a kernel calls other copies of its callees than one
    # that loads it from the cache. They round differently, and the same seed gives another model.
    "forceinline": True,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiled at its first call, and kept on disk if there is anywhere to write."""
    folder = cache_folder()
    # numba reads this setting as it decorates. Other libraries' kernels must not be affected.
    config: Any = numba.config
    earlier, config.CACHE_DIR = config.CACHE_DIR, str(folder or "")
    try:
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = earlier


@cache
def cache_folder() -> Path | None:
    """One for each release, since numba notices a change only in a kernel's own file."""
    this_file = Path(__file__)
    # The installer's record has a hash of each file. In an editable install it lists no source.
    record = (distribution("fewdim").read_text("RECORD") or "").splitlines()
    hashes = "".join(sorted(line for line in record if line.startswith("fewdim/")))
    release = f"kernels-{zlib.crc32(hashes.encode() + this_file.read_bytes()):08x}"
    for parent in (
        os.environ.get("NUMBA_CACHE_DIR"),
        this_file.with_name("__pycache__"),
        platformdirs.user_cache_dir("fewdim"),
    ):
        if parent:
            with suppress(OSError):
                (folder := Path(parent, release)).mkdir(parents=True, exist_ok=True)
                if os.access(folder, os.W_OK):
                    return folder
    return None


@kernel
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


@kernel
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


@kernel
def sigmoid(x: float) -> float:
    result: float = ONE / (ONE + exp(-x))
    return result
