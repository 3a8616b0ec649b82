"""Why a row gets its answer, in few enough parts to read at a glance."""

from collections import defaultdict
from typing import NamedTuple

from fewdim.reports.fits import SpectrumImportance
from fewdim.reports.questions import Explanation

_MOST_PARTS = 8


class Reasons(NamedTuple):
    """How each part moves an answer away from `base`, the largest first."""

    explained: object
    base: float
    parts: list[tuple[str, float]]


def reasons_for_last_row(found: Explanation, spectrum: SpectrumImportance | None) -> Reasons:
    """A single channel says little, so those of a spectrum are added up by band."""
    bands, sizes = _bands(spectrum) if spectrum else {}, defaultdict[str, float](float)
    for name, size in zip(found["columns"], found["contributions"][-1] or [], strict=True):
        sizes[bands.get(name, name)] += size
    ranked = sorted(sizes.items(), key=lambda part: -abs(part[1]))
    if len(rest := ranked[_MOST_PARTS:]) > 1:
        ranked[_MOST_PARTS:] = [(f"{len(rest):,} others", sum(size for _, size in rest))]
    return Reasons(found["explained"][-1], found["base"][-1] or 0, ranked)


def _bands(spectrum: SpectrumImportance) -> dict[str, str]:
    """Each channel's band."""
    names = spectrum["columns"]
    return {
        name: f"{band['first']} to {band['last']}"
        for band in spectrum["bands"]
        for name in names[names.index(band["first"]) : names.index(band["last"]) + 1]
    }
