"""The reducers, and scatter correction, as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from fewdim import spec
from fewdim.arrays import Floats
from fewdim.estimators.base import Estimator, RandomEstimator, parameters
from fewdim.numerics.examples import Examples
from fewdim.reducers.base import Reduction
from fewdim.reducers.methods import fit_reducer
from fewdim.reducers.treatments import fit_treatment
from fewdim.runtime.operations import run


class _Transformer(TransformerMixin, Estimator):
    def transform(self, X: Any) -> Floats:
        x = self._rows(X)
        return run(self.operations_, x)


class _Projection(ClassNamePrefixFeaturesOutMixin, _Transformer):
    def _keep(self, reduction: Reduction, x: Floats) -> Self:
        assert reduction.unmixing is not None and reduction.mixing is not None  # noqa: PT018
        self.operations_, self.mean_ = reduction.operations, x.mean(axis=0)
        self.components_, self.mixing_ = reduction.unmixing.T, reduction.mixing.T
        self.explained_variance_ratio_ = reduction.explained
        self._n_features_out = len(self.components_)
        return self

    def inverse_transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(check_array(X) @ self.mixing_.T + self.mean_)


class _Supervised(Estimator):
    """A target of floats is a quantity. Any other, such as integers or text, is classes."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _examples(self, X: Any, y: Any) -> Examples:
        x, y = validate_data(self, X, y, dtype=np.float64, multi_output=True, ensure_min_samples=2)
        classify = y.ndim == 1 and y.dtype.kind != "f" and len(np.unique(y)) <= len(y) / 2
        targets = y[:, None] == np.unique(y) if classify else y.reshape(len(x), -1)
        return Examples(x, targets.astype(np.float64), np.ones(len(x)), classify)


@parameters
class AppleICA(_Projection, RandomEstimator):
    """Independent components of unit variance, ordered by the variance they explain.

    `components_` unmixes and `mixing_` mixes, as in scikit-learn's FastICA. Of `exponents_`, one
    below 2 marks a super-Gaussian source and one above 2 a sub-Gaussian source.
    """

    preset: str = "default"
    n_components: float | None = None
    algorithm: str | None = None
    iterations: int | None = None
    learning_rate: float | None = None
    start_exponent: float | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        x = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.spec_ = spec.ICA(components=self.n_components, **self._settings("n_components"))
        reduction = fit_reducer(self.spec_, Examples.unlabelled(x), self._seed())
        found = reduction.details
        self.exponents_ = np.array(found["exponents"]) if "exponents" in found else None
        self.n_iter_, self.converged_ = found["iterations"], found["converged"]
        return self._keep(reduction, x)


@parameters
class PLS(_Supervised, _Projection):
    """Partial least squares components of unit variance. The columns are centred, not scaled."""

    n_components: int = 2

    def fit(self, X: Any, y: Any) -> Self:
        examples = self._examples(X, y)
        self.spec_ = spec.PLS(components=self.n_components)
        return self._keep(fit_reducer(self.spec_, examples, 0), examples.inputs)


@parameters
class ColumnWeights(_Supervised, OneToOneFeatureMixin, _Transformer):
    """Weights each column by how much it says about the target. Standardise the columns first.

    `weights_` has each column's weight, which is 0 for one that `keep` drops.
    """

    by: str | None = None
    power: float | None = None
    passes: int | None = None
    smoothing: float | None = None
    keep: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        self.spec_ = spec.ColumnWeights(**self._settings())
        reduction = fit_reducer(self.spec_, self._examples(X, y), 0)
        self.operations_, self.weights_ = reduction.operations, np.array(reduction.column_weights)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = super().get_feature_names_out(input_features)
        return names[np.flatnonzero(self.weights_)] if self.keep else names


class MSC(OneToOneFeatureMixin, _Transformer):
    """Multiplicative scatter correction: fits each row's offset and slope to the mean row."""

    def fit(self, X: Any, y: Any = None) -> Self:
        x = validate_data(self, X, dtype=np.float64)
        self.operations_ = [fit_treatment(spec.MSC(), np.arange(x.shape[1]), x)]
        return self
