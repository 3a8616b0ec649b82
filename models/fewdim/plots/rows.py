"""The training table as a model sees it."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.model import Model
from fewdim.runtime.predictor import Predictor
from fewdim.tables.table import Table


def encoded_names(model: Model) -> list[str]:
    columns = [model.inputs[source] for source in model.lag_features.sources.tolist()]
    return model.encoder.names(model.lag_features.names(model.inputs), columns)


def encoded_rows(predictor: Predictor, table: Table, rows: Ints) -> tuple[Floats, Floats]:
    """The encoded inputs and the targets' cells, of rows that have enough history."""
    model = predictor.model
    if not predictor.history:
        table, rows = replace(table, data=table.data.take(rows)), np.arange(len(rows))
    table = replace(table, data=table.data.slice(0, rows.max() + 1))
    features = model.lag_features(table.cells(predictor.inputs).values)[rows - predictor.history]
    targets = table.cells(predictor.targets).values[rows] if predictor.targets else features[:, :0]
    return model.encoder(features), targets
