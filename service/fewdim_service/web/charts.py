"""Where the points of a chart go. A page draws these itself, so that each can be pointed at."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fewdim.wording import within

_TICKS = 7
_MARGIN = 0.04


class Point(NamedTuple):
    row: int
    x: float
    y: float
    name: str
    is_flagged: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    is_logarithmic: bool = False

    @classmethod
    def over(cls, title: str, values: Iterable[float], *, is_logarithmic: bool = False) -> Axis:
        scaled = [math.log10(value) if is_logarithmic else value for value in values]
        low, high = min(scaled), max(scaled)
        room = _MARGIN * (high - low or abs(high) or 1)
        return cls(title, low - room, high + room, is_logarithmic)

    def percent(self, value: float) -> float:
        """How far along the axis the value lies."""
        scaled = math.log10(value) if self.is_logarithmic else value
        return round(100 * (scaled - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> dict[float, str]:
        """Round values, with their labels."""
        rough = (self.high - self.low) / _TICKS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
        step = math.ceil(step) if self.is_logarithmic else step
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        if self.is_logarithmic:
            return {10.0 ** (n * step): f"{10.0 ** (n * step):g}" for n in steps}
        return {n * step: within(n * step, self.low, self.high) for n in steps}


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    points: list[Point]
    # A dashed line between two places, each as (x, y).
    line: tuple[tuple[float, float], tuple[float, float]]
