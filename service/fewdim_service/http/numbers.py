"""Large JSON arrays of numbers, read into NumPy without a Python object for each number."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from fewdim.arrays import Floats
from fewdim.errors import InputError

# Below this, setting simdjson up costs more than it saves.
_FEWEST_BYTES = 4096
# Stands in the array's place while the rest is decoded. No caller can know it.
_STAND_IN = secrets.token_hex(8)


class NumbersDecoder[T]:
    """Like `decode`, but the list in one field comes as an array if it holds only numbers.

    `holder` finds the part of a decoded document that has the field. Whatever is unusual is left
    to `decode`, which also words every error.
    """

    def __init__(
        self, decode: Callable[[bytes], T], field: str, holder: Callable[[T], object]
    ) -> None:
        self._decode, self._field, self._holder = decode, field, holder
        self._start = re.compile(rb'"%b"\s*:\s*(?=\[)' % field.encode())

    def __call__(self, content: bytes) -> T:
        if len(content) >= _FEWEST_BYTES and (key := self._start.search(content)):
            # simdjson raises the last three for what is not a number, or not JSON.
            with suppress(InputError, ValueError, TypeError, RuntimeError):
                start, end = key.end(), _end_of_numbers(content, key.end())
                numbers = _read_array(memoryview(content)[start:end])
                document = self._decode(
                    b'%b["%b"]%b' % (content[:start], _STAND_IN.encode(), content[end:])
                )
                holder = self._holder(document)
                if getattr(holder, self._field, None) == [_STAND_IN]:
                    setattr(holder, self._field, numbers)
                    return document
        return self._decode(content)


def _end_of_numbers(content: bytes, start: int) -> int:
    """The array ends before the next key or the end of its object, and holds no null."""
    stop = content.index(b"}", start)
    if (quote := content.find(b'"', start, stop)) >= 0:
        stop = quote
    if content.find(b"n", start, stop) >= 0:
        raise ValueError("A cell is null.")
    return content.rindex(b"]", start, stop) + 1


def _read_array(text: memoryview) -> Floats:
    """A list of some numbers, or of equally long lists of numbers."""
    array: Any = simdjson.Parser().parse(text)
    numbers = np.frombuffer(array.as_buffer(of_type="d"))
    # simdjson flattens lists of any depth, so their shape has to be checked apart.
    inner_lists = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("[")) - 1
    if numbers.size and not inner_lists:
        return numbers
    [width] = set(map(len, array))
    if inner_lists != len(array):
        raise ValueError("A cell is a list.")
    return numbers.reshape(inner_lists, width)
