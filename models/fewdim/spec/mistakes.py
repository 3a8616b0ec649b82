"""pydantic's errors, reduced to what the user got wrong."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

type Mistake = Mapping[str, Any]

# How pydantic names the alternative of a union that it tried.
_TYPE_NAME = re.compile(r"constrained-|(literal|tuple|dict|function-\w+)\[")


def causes(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """A mistake inside a value explains those about the whole of it, which are left out.

    pydantic also calls a list too short when its items were refused, and says that it is none of
    the other types that the field takes.
    """
    placed = [
        {**mistake, "loc": tuple(p for p in mistake["loc"] if not _TYPE_NAME.match(str(p)))}
        for mistake in mistakes
    ]
    holders = {m["loc"][:depth] for m in placed for depth in range(len(m["loc"]))}
    return [mistake for mistake in placed if mistake["loc"] not in holders]
