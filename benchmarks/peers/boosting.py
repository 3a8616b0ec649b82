"""Times CatBoost's predictions on one core: `boosting.py TRAIN.parquet NEW.parquet`."""

import json
import sys
import timeit

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor

train, new = map(pd.read_parquet, sys.argv[1:])
x, y = train.drop(columns="y"), train.y
labels = list(x.select_dtypes(exclude="number"))
is_regression = pd.api.types.is_float_dtype(y) or y.nunique() > 30
# Each split looks at 50 columns, which shortens a wide fit. The trees' number and depth, which
# decide the time of a prediction, are the defaults.
model = (CatBoostRegressor if is_regression else CatBoostClassifier)(
    rsm=min(1, 50 / x.shape[1]), border_count=32, verbose=False, allow_writing_files=False
).fit(x, y, cat_features=labels)
predict = model.predict if is_regression else model.predict_proba
print(json.dumps(min(timeit.repeat(lambda: predict(new, thread_count=1), number=1, repeat=9))))
