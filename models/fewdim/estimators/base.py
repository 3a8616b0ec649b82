"""What all the estimators share."""

from dataclasses import dataclass
from typing import Any, cast, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from fewdim.arrays import Floats, Plain


@dataclass_transform(kw_only_default=True)
def parameters[Class: type](estimator: Class) -> Class:
    """Writes the plain `__init__` that scikit-learn asks for."""
    return cast(Class, dataclass(kw_only=True, eq=False, repr=False)(estimator))


class Estimator(BaseEstimator):
    def _settings(self, *others: str) -> Plain:
        """The parameters that were set, but for these others, as the settings of a spec."""
        given = self.get_params().items()
        return {k: v for k, v in given if v is not None and k not in ("random_state", *others)}

    def _rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))


@parameters
class RandomEstimator(Estimator):
    random_state: Any = 0

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))
