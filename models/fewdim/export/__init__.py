"""A whole model as one ONNX graph, for runtimes that have no Python."""

from importlib.util import find_spec

from fewdim.errors import InputError
from fewdim.runtime.predictor import Predictor

__all__ = ["export_onnx"]


def export_onnx(predictor: Predictor) -> bytes:
    """The model as an ONNX file (opset 18 and ai.onnx.ml 2), which computes in double precision.

    Inputs: one for each of the model's columns, under its name, of shape (rows, 1).

    - A number is a double. NaN, an infinity or one of the column's sentinels is missing.
    - A date is a double too: seconds since 1970.
    - A category or boolean is a string, such as "red", "3" or "true": as in training, or in lower,
      upper or title case. "" is missing, and any other string is an unseen category.

    Outputs, as in the reply of `predict` and `transform`:

    - `predictions`: (rows,) labels in their own type, or doubles; (rows, targets) for several.
    - `probabilities`: (rows, classes), for a classifier.
    - `intervals`: (rows, 2) or (rows, targets, 2), for a regression, at the model's own level.
    - `unusual`: (rows,) booleans.
    - `components`: (rows, components), if the model has a reducer. With no target, only this.

    An output whose name a column has taken ends in an underscore. A model with lags takes
    consecutive rows and answers all but the first `history` of them. The file's metadata holds
    `classes`, `targets`, `level` and `history` as JSON. Warnings are not exported.
    """
    if find_spec("onnx") is None:
        raise InputError("ONNX export needs the onnx extra: pip install 'fewdim[onnx]'")
    from fewdim.export.model import translate_model

    return translate_model(predictor)
