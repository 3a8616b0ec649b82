"""The array types that the library passes around, and the range that their values keep to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Plain = dict[str, Any]

# No value is taken as larger than this, so that no square of one overflows.
LARGEST = 1e30


def is_finite_and_bounded(values: Floats) -> bool:
    """Whether no value is missing or huge, in one quick call."""
    if values.ndim == 2 and not values.flags.forc:  # A block of Arrow's rows, which is not copied.
        return bool(np.einsum("ij,ij->", values, values) < LARGEST**2)
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < LARGEST**2)
