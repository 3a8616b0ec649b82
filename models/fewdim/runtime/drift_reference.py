"""What a model keeps of its training rows, so that later rows can be judged for drift."""

from dataclasses import dataclass

from fewdim.arrays import Floats


@dataclass(eq=False)
class TrainingWindows:
    """How far runs of consecutive training rows strayed from the other training rows."""

    centre: Floats  # (inputs,)
    spread: Floats  # (inputs,)
    lengths: Floats  # of the runs, ascending
    limits: Floats  # (lengths, 3, inputs): of the PSI, of a fall in the mean, and of a rise


@dataclass(eq=False)
class DriftReference:
    """How the training rows were spread over bins, column by column."""

    edges: Floats  # (edges, inputs)
    shares: Floats  # (bins, inputs)
    rows: int
    # A model of format 1 has none.
    windows: TrainingWindows | None = None
