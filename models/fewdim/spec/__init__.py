"""What a user may ask for. Every default and preset is written here, and only here."""

from fewdim.spec.networks import BPNN, ENN, RBF, Linear, Network
from fewdim.spec.pipeline import (
    SNV,
    Detrend,
    Pipeline,
    Preprocess,
    SavitzkyGolay,
    Step,
    WeightedPipeline,
)
from fewdim.spec.reducers import ICA, PCA, NoReducer, Reducer
from fewdim.spec.requests import FitSpec, SweepSpec, TableSpec, Validation

__all__ = [
    "BPNN",
    "ENN",
    "ICA",
    "PCA",
    "RBF",
    "SNV",
    "Detrend",
    "FitSpec",
    "Linear",
    "Network",
    "NoReducer",
    "Pipeline",
    "Preprocess",
    "Reducer",
    "SavitzkyGolay",
    "Step",
    "SweepSpec",
    "TableSpec",
    "Validation",
    "WeightedPipeline",
]
