"""Put spectra on one grid, so that they make a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema.cell import listed
from fewdim.schema.columns import RowWarning, row_warning
from fewdim.schema.rows import MAX_WARNINGS
from fewdim.schema.spectra import Interpolation, describe_axis, describe_grids, interpolation_onto
from fewdim.tables.formats.instruments.spectrum import Spectrum
from fewdim.tables.options import Limits


@dataclass
class Aligned:
    # Of each column, and a row of values for each spectrum.
    names: list[str]
    values: Floats
    findings: list[Finding] = field(default_factory=list)
    warnings: list[RowWarning] = field(default_factory=list)


def on_commonest_grid(
    spectra: Sequence[Spectrum], labels: Sequence[str], limits: Limits
) -> Aligned:
    """`labels` name the spectra in messages. Cells that a spectrum does not reach are missing."""
    if any(spectrum.is_peaks for spectrum in spectra):
        return _as_peaks(spectra, np.empty(0), limits)
    groups = _by_grid(spectra)
    commonest = max(groups, key=len)
    grid = spectra[commonest[0]].positions
    limits.check_shape(len(spectra), len(grid))
    values = np.empty((len(spectra), len(grid)))
    moved: list[int] = []
    short: list[int] = []
    for rows in groups:
        given, stacked = spectra[rows[0]].positions, np.array([spectra[r].values for r in rows])
        if rows is commonest:
            values[rows] = stacked
            continue
        interpolation = Interpolation.between(given, grid)
        if not interpolation.covered.any():
            raise InputError(
                f"{labels[rows[0]]!r} has {describe_axis(given)}, and {labels[commonest[0]]!r} has "
                f"{describe_axis(grid)}. They have no range in common; send them apart."
            )
        values[rows] = interpolation(stacked)
        moved += rows if not interpolation.is_exact or len(given) > len(grid) else []
        short += rows if not interpolation.covered.all() else []
    outcomes = {
        "spectrum_interpolated": (moved, "on another grid, which are put on the commonest"),
        "spectrum_incomplete": (short, "whose cells are empty where they do not reach the grid"),
    }
    findings = [
        finding(
            code,
            f"Spectra {what} ({describe_axis(grid)}): {len(rows):,}, such as "
            f"{listed(labels[row] for row in sorted(rows)[:3])}.",
            rows=sorted(rows),
        )
        for code, (rows, what) in outcomes.items()
        if rows
    ]
    return Aligned(_names_of(grid), values, findings)


def on_grid_of_model(
    spectra: Sequence[Spectrum], labels: Sequence[str], axis: dict[str, float], limits: Limits
) -> Aligned:
    """Each spectrum is interpolated by itself, so its answer does not depend on the others."""
    grid = np.array(list(axis.values()))
    if any(spectrum.is_peaks for spectrum in spectra):
        return _as_peaks(spectra, grid, limits)
    limits.check_shape(len(spectra), len(grid))
    values, warnings = np.empty((len(spectra), len(grid))), []
    for rows in _by_grid(spectra):
        given = spectra[rows[0]].positions
        try:
            interpolation = interpolation_onto(grid, given)
        except InputError as error:
            origin = f"{labels[rows[0]]!r}: " if len(spectra) > 1 else ""
            raise InputError(f"{origin}{error}") from None
        values[rows] = interpolation(np.array([spectra[row].values for row in rows]))
        if not interpolation.is_exact:
            message = f"{describe_grids(given, grid)} Its values are interpolated."
            warnings += [row_warning("spectrum_interpolated", row, "", message) for row in rows]
    warnings.sort(key=lambda warning: warning["row"])
    return Aligned(list(axis), values, warnings=warnings[:MAX_WARNINGS])


def _by_grid(spectra: Sequence[Spectrum]) -> list[list[int]]:
    groups = defaultdict(list)
    for row, spectrum in enumerate(spectra):
        groups[spectrum.positions.tobytes()].append(row)
    return list(groups.values())


def _as_peaks(spectra: Sequence[Spectrum], further: Floats, limits: Limits) -> Aligned:
    """A column for each position at which any has a peak, and for those of `further`."""
    own = [np.array(_names_of(spectrum.positions), float) for spectrum in spectra]
    grid = np.unique(np.concatenate([further, *own]))
    limits.check_shape(len(spectra), len(grid))
    values = np.zeros((len(spectra), len(grid)))
    for row, spectrum, positions in zip(values, spectra, own, strict=True):
        np.add.at(row, np.searchsorted(grid, positions), spectrum.values)
    message = "These are lists of peaks. Each position is a column, with 0 where a row has no peak."
    warnings = [row_warning("peak_lists", 0, "", message)]
    return Aligned(_names_of(grid), values, [finding("peak_lists", message)], warnings)


def _names_of(positions: Floats) -> list[str]:
    """Seven digits are all that most formats store, and are used if they tell the points apart."""
    short = [f"{position:.7g}" for position in positions.tolist()]
    is_enough = len(set(short)) == len(set(positions.tolist()))
    return short if is_enough else [f"{position:.15g}" for position in positions.tolist()]
