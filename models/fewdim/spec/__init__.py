"""What a user may ask for. Every default and preset is written here, and only here."""

from fewdim.spec.networks import BPNN, ENN, RBF, Linear, Network
from fewdim.spec.pipeline import SNV, Pipeline, Preprocess, SavitzkyGolay, WeightedPipeline
from fewdim.spec.reducers import ICA, PCA, NoReducer, Reducer
from fewdim.spec.requests import FitSpec, SweepSpec, TableSpec, Validation

__all__ = [
    "BPNN",
    "ENN",
    "ICA",
    "PCA",
    "RBF",
    "SNV",
    "FitSpec",
    "Linear",
    "Network",
    "NoReducer",
    "Pipeline",
    "Preprocess",
    "Reducer",
    "SavitzkyGolay",
    "SweepSpec",
    "TableSpec",
    "Validation",
    "WeightedPipeline",
]
