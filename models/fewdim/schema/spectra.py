"""Columns that are named by a number, such as a wavelength: ranges of them, and other grids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import ColumnError, InputError
from fewdim.schema.columns import Column
from fewdim.schema.names import locate, normalise_name

_NUMBER = r"-?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?"
_PREFIX = r"(?i:nm|wl|wn|wavelength|wavenumber)[ _]?|X(?=\d\d\d)"
_POSITION = re.compile(rf"(?:{_PREFIX})?({_NUMBER}) ?(?:nm|[uµμ]m|cm-1|1/cm|ppm)?", re.ASCII)
_RANGE = re.compile(rf"({_NUMBER})? *\.\. *({_NUMBER})?", re.ASCII)
FEWEST_POINTS = 8
# An axis with no name is taken for one if it starts this high, unlike a count or a clock.
LOWEST_UNNAMED_AXIS = 100
# In steps of the grid: positions this close are one, written with other digits.
_SAME_POSITION = 0.01
# A step this many times those beside it is a hole, and nothing is interpolated across it.
_HOLE = 1.9
# A grid this many times coarser than the one wanted has lost the detail.
_TOO_COARSE = 2.5


def position_of(name: str) -> float | None:
    """The number that names a column, as in 1100, 1100,5, 1100 nm, wl_1100 and R's X1100."""
    found = _POSITION.fullmatch(name.strip())
    return _number(found[1]) if found else None


def axis_of(columns: Sequence[Column]) -> dict[str, float]:
    """The positions of the number columns that are named by one."""
    found = ((c.name, position_of(c.name)) for c in columns if c.type == "number")
    return {name: position for name, position in found if position is not None}


def names_in_range(pattern: str, names: Iterable[str]) -> list[str] | None:
    """The names that `950..1550`, `950..` or `..1550` covers. None if `pattern` is no range."""
    found = _RANGE.fullmatch(pattern.strip())
    if not found or not any(found.groups()):
        return None
    low, high = sorted((_number(found[1] or "-inf"), _number(found[2] or "inf")))
    return [n for n in names if (at := position_of(n)) is not None and low <= at <= high]


def is_axis(positions: Floats) -> bool:
    """Whether the numbers run one way in steps that change slowly, as a spectrometer's do."""
    steps = np.diff(positions)
    if len(positions) < FEWEST_POINTS or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.mean(np.abs(np.log(steps[1:] / steps[:-1])) < np.log(1.5)) > 0.8)


def describe_axis(positions: Floats) -> str:
    return f"{len(positions):,} points from {positions.min():g} to {positions.max():g}"


def describe_grids(given: Floats, wanted: Floats) -> str:
    return f"The spectrum has {describe_axis(given)}, where {describe_axis(wanted)} are needed."


@dataclass(frozen=True)
class Interpolation:
    """Linear interpolation from one grid to another, which reaches half a step past the ends."""

    # For each position wanted: its neighbours on the grid given, and the weight of the second.
    before: Ints
    after: Ints
    weights: Floats
    covered: Flags

    @classmethod
    def between(cls, given: Floats, wanted: Floats) -> Interpolation:
        order = np.argsort(given)
        grid = given[order]
        steps = np.diff(grid)
        below = (np.searchsorted(grid, wanted) - 1).clip(0, len(steps) - 1)
        weights = (wanted - grid[below]) / steps[below]
        beside = np.pad(steps, 1, mode="reflect")
        is_hole = steps > _HOLE * np.maximum(beside[:-2], beside[2:])
        on_first, on_second = (np.abs(weights - end) <= _SAME_POSITION for end in (0, 1))
        reached = np.abs(weights - 0.5) <= 1 + _SAME_POSITION
        covered = on_first | on_second | (reached & ~is_hole[below])
        # A point of both grids is its own two neighbours, so a blank beside it does not spread.
        before, after = order[below + on_second], order[below + ~on_first]
        return cls(before, after, np.where(on_first | on_second, 0, weights), covered)

    @property
    def is_exact(self) -> bool:
        return not self.weights[self.covered].any()

    def __call__(self, spectra: Floats) -> Floats:
        """(rows, given) to (rows, wanted), with NaN where the grid given does not reach."""
        first, second = spectra[:, self.before], spectra[:, self.after]
        return np.where(self.covered, first + self.weights * (second - first), np.nan)


def interpolation_onto(wanted: Floats, given: Floats) -> Interpolation:
    """Refuses a spectrum that does not cover the positions wanted, or has lost their detail."""
    interpolation = Interpolation.between(given, wanted)
    both = describe_grids(given, wanted)
    if not interpolation.covered.all():
        lacking = wanted[~interpolation.covered]
        raise InputError(
            f"{both} It does not cover {len(lacking):,} of them, the first at {lacking[0]:g}. "
            "Measure the whole range, in the same unit."
        )
    if len(wanted) > 1 and _usual_step(given) > _TOO_COARSE * _usual_step(wanted):
        raise InputError(f"{both} It is too coarse to interpolate. Measure it in finer steps.")
    return interpolation


@dataclass(frozen=True)
class Resampling:
    """How to get the columns wanted from a table that has the spectrum on another grid."""

    # What to read of the table: the wanted columns outside the spectrum, then its own spectrum.
    sources: list[Column]
    # Which of the wanted columns belong to the spectrum.
    in_spectrum: Flags
    interpolation: Interpolation
    message: str

    def __call__(self, values: Floats) -> NDArray[np.float64]:
        """The cells of `sources` as those of the columns wanted."""
        others = np.count_nonzero(~self.in_spectrum)
        result = np.empty((len(values), len(self.in_spectrum)))
        result[:, ~self.in_spectrum] = values[:, :others]
        result[:, self.in_spectrum] = self.interpolation(values[:, others:])
        return result


def plan_resampling(wanted: Sequence[Column], names: Sequence[str]) -> Resampling | None:
    """None if the table has the wanted spectrum's own columns, or if either has no spectrum."""
    if set(names).issuperset(column.name for column in wanted):
        return None
    axis = axis_of(wanted)
    if not axis or set(map(normalise_name, names)) >= set(map(normalise_name, axis)):
        return None
    given = {name: at for name in names if (at := position_of(name)) is not None}
    grid = np.array(list(given.values()))
    points = np.array([axis[column.name] for column in wanted if column.name in axis])
    if not is_axis(grid):
        return None
    interpolation = interpolation_onto(points, grid)
    rule = next(column for column in wanted if column.name in axis)
    sources = [column for column in wanted if column.name not in axis]
    sources += [replace(rule, name=name) for name in given]
    in_spectrum = np.array([column.name in axis for column in wanted])
    message = f"{describe_grids(grid, points)} Its values are interpolated."
    return Resampling(sources, in_spectrum, interpolation, message)


def locate_nearest(wanted: Sequence[Column], names: Sequence[str]) -> list[int]:
    """Like `locate`, but a point that is to be interpolated has the place of its neighbour."""
    try:
        return locate([column.name for column in wanted], names)
    except ColumnError:
        if (resampling := plan_resampling(wanted, names)) is None:
            raise
    sources = np.array(locate([column.name for column in resampling.sources], names))
    others = np.count_nonzero(~resampling.in_spectrum)
    places = np.empty(len(wanted), int)
    places[~resampling.in_spectrum] = sources[:others]
    places[resampling.in_spectrum] = sources[others + resampling.interpolation.before]
    return list(places.tolist())


def _usual_step(positions: Floats) -> float:
    return float(np.median(np.diff(np.unique(positions))))


def _number(text: str) -> float:
    return float(text.replace(",", "."))
