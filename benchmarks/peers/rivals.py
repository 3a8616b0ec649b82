"""What a user would fit instead: `rivals.py TASK.parquet FAMILY`. Prints its test outputs as JSON.

On spectra that is PLS, with the treatment and the number of components chosen by cross-validation.
On other wide tables it is the best by cross-validation of five scikit-learn models. On general
tables it is CatBoost with its defaults.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.signal import detrend, savgol_filter
from scipy.special import log_softmax, softmax
from sklearn import ensemble, linear_model, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, scale

MAX_COMPONENTS = 30


def treatments(x):
    for spectra in (x, scale(x, axis=1)):
        yield spectra
        for window in (11, 21):
            yield from (savgol_filter(spectra, window, 2, deriv=order) for order in (1, 2))
    yield detrend(scale(x, axis=1))


def pls_path(x, y, new):
    """(components, rows, outputs): the predictions with each number of components."""
    pls = PLSRegression(min(MAX_COMPONENTS, len(x) - 2), scale=False).fit(x, y)
    parts = pls.transform(new).T[:, :, None] * pls.y_loadings_.T[:, None]
    return y.mean(axis=0) + parts.cumsum(axis=0)


def tuned_pls(x, y, train):
    targets, best = pd.get_dummies(y.to_frame()).to_numpy(float), (np.inf,)
    for treated in treatments(x.to_numpy(float)):
        known, held = treated[train], np.zeros((MAX_COMPONENTS, *targets.shape))
        for inside, outside in KFold(10, shuffle=True, random_state=0).split(known):
            path = pls_path(known[inside], targets[inside], known[outside])
            held[: len(path), outside] = path
        errors = ((held - targets) ** 2).mean(axis=(1, 2))
        if errors.min() < best[0]:
            count = errors.argmin()
            best = errors.min(), held[count], pls_path(known, targets, treated[~train])[count]
    _, held, outputs = best
    if targets.shape[1] == 1:
        return outputs
    loss = lambda factor: -(targets * log_softmax(factor * held, axis=1)).sum()  # noqa: E731
    return softmax(minimize_scalar(loss, bounds=(0.1, 50)).x * outputs, axis=1)


def best_of_scikit_learn(x, y, train):
    x, classes = pd.get_dummies(x).to_numpy(float), not pd.api.types.is_numeric_dtype(y)
    if classes:
        linear = [linear_model.LogisticRegression(C=c, max_iter=300) for c in (0.003, 0.03, 1)]
        kernel = [CalibratedClassifierCV(svm.SVC(C=c), cv=3, ensemble=False) for c in (1, 10)]
        trees = [ensemble.RandomForestClassifier(200, random_state=0)]
    else:
        linear = [linear_model.RidgeCV(np.logspace(-2, 5, 15))]
        kernel = [
            TransformedTargetRegressor(svm.SVR(C=c), transformer=StandardScaler()) for c in (1, 10)
        ]
        trees = [
            ensemble.RandomForestRegressor(100, max_features=0.3, random_state=0),
            ensemble.GradientBoostingRegressor(max_features=0.3, random_state=0),
        ]
    few = [SelectKBest(f_classif if classes else f_regression, k=k) for k in (10, 50)]
    steps = [("fill", SimpleImputer()), ("scale", StandardScaler()), ("select", None)]
    search = GridSearchCV(
        Pipeline([*steps, ("model", linear[0])]),
        [{"model": linear + kernel + trees}, {"model": linear, "select": few}],
        scoring="neg_log_loss" if classes else "neg_mean_squared_error",
        cv=(StratifiedKFold if classes else KFold)(5, shuffle=True, random_state=0),
    ).fit(x[train], y)
    return search.predict_proba(x[~train]) if classes else search.predict(x[~train])


def catboost(x, y, train):
    from catboost import CatBoostClassifier, CatBoostRegressor

    words, classes = list(x.select_dtypes(exclude="number")), not pd.api.types.is_numeric_dtype(y)
    x = x.fillna(dict.fromkeys(words, ""))
    model = (CatBoostClassifier if classes else CatBoostRegressor)(
        cat_features=words, verbose=False, allow_writing_files=False, thread_count=1
    ).fit(x[train], y)
    return model.predict_proba(x[~train]) if classes else model.predict(x[~train])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = pd.read_parquet(sys.argv[1])
    train = (table.pop("set") == "train").to_numpy()
    rival = {"spectra": tuned_pls, "wide": best_of_scikit_learn, "general": catboost}[sys.argv[2]]
    start = time.process_time()
    outputs = rival(table.drop(columns="y"), table.y[train], train)
    print(json.dumps({"seconds": time.process_time() - start, "outputs": outputs.tolist()}))
