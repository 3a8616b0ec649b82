"""What a user may ask for. Every default and preset is written here, and only here."""

from fewdim.spec.networks import BPNN, ENN, RBF, Kernel, Linear, Network
from fewdim.spec.pipeline import (
    MSC,
    SNV,
    Detrend,
    Pipeline,
    Preprocess,
    SavitzkyGolay,
    Scaling,
    Step,
    WeightedPipeline,
)
from fewdim.spec.reducers import ICA, PCA, PLS, ColumnWeights, NoReducer, Reducer
from fewdim.spec.requests import FitSpec, Selection, SelectionType, SweepSpec, TableSpec, Validation

__all__ = [
    "BPNN",
    "ENN",
    "ICA",
    "MSC",
    "PCA",
    "PLS",
    "RBF",
    "SNV",
    "ColumnWeights",
    "Detrend",
    "FitSpec",
    "Kernel",
    "Linear",
    "Network",
    "NoReducer",
    "Pipeline",
    "Preprocess",
    "Reducer",
    "SavitzkyGolay",
    "Scaling",
    "Selection",
    "SelectionType",
    "Step",
    "SweepSpec",
    "TableSpec",
    "Validation",
    "WeightedPipeline",
]
