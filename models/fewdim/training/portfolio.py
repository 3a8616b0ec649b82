"""The pipelines that a search starts from, most promising first."""

from collections.abc import Iterator

from fewdim.spec import BPNN, PCA, RBF, Linear, NoReducer, Pipeline
from fewdim.training.sizing import Sizer

LADDER = (64, 32, 20, 14, 10, 7, 5, 3, 2, 1)


def dimensions(sizer: Sizer) -> list[int]:
    """Component counts to try, largest first."""
    most = min(sizer.most_components, max(1, sizer.rows // 3), LADDER[0])
    return [most, *(count for count in LADDER if count < most)]


def portfolio(sizer: Sizer, small: bool) -> Iterator[Pipeline]:
    for network in (Linear(), BPNN(), RBF()):
        yield Pipeline(reducer=NoReducer(), network=network)
    for count in dimensions(sizer):
        yield Pipeline(reducer=PCA(components=count), network=RBF())
