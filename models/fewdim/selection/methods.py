"""Every way of choosing columns, by its name in a request."""

from collections.abc import Sequence

from fewdim.arrays import Ints
from fewdim.selection import elimination, stepwise
from fewdim.selection.base import Candidates, Selector


def _by_correlation(candidates: Candidates, counts: Sequence[int]) -> list[Ints]:
    """Judges each column alone, which is hard to beat when rows are very few."""
    ranked = candidates.best(((candidates.x.T @ candidates.y) ** 2).sum(axis=1), counts[-1])
    return [ranked[:count] for count in counts]


SELECTORS: dict[str, Selector] = {
    "stepwise": stepwise.select,
    "correlation": _by_correlation,
    "ridge": elimination.by_ridge,
    "trees": elimination.by_trees,
}
