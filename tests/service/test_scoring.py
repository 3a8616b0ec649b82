import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.tables import scoring
from fewdim.tables.reader import read_frame
from tests.support.samples import QUICK, parts


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "_BATCH_ROWS", 7)

    def run(predictor, frame, **options):
        read_frame(frame).save(tmp_path / "rows")
        scoring.score_file(predictor, tmp_path / "rows", tmp_path / "scores", **options)
        return pd.read_parquet(tmp_path / "scores")

    return run


def test_batches_overlap_for_a_model_with_lags(score):
    frame = parts()
    model = fewdim.fit(frame, target="size", features=["a", "b"], lags={"a": [0, 1, 9]}, **QUICK)
    whole = np.array(model.predict(frame)["predictions"], dtype=float)
    assert np.isnan(whole).sum() == 9
    np.testing.assert_allclose(score(model, frame)["prediction"], whole, atol=1e-9)


def test_each_target_gets_its_columns_and_kept_names_win(score):
    frame = parts().rename(columns={"tag": "unusual"})
    model = fewdim.fit(frame, target=["size", "c"], features=["a", "b", "line"], **QUICK)
    scores, whole = (
        score(model, frame, keep=["unusual"], level=0.5),
        model.predict(frame, level=0.5),
    )
    np.testing.assert_allclose(scores[["prediction_size", "prediction_c"]], whole["predictions"])
    np.testing.assert_allclose(scores[["low_c", "high_c"]], np.array(whole["intervals"])[:, 1])
    assert scores["unusual"].tolist() == frame["unusual"].tolist()
    assert scores["unusual_"].tolist() == whole["unusual"]


def test_a_model_with_no_target_gives_its_components(score):
    frame = parts()
    model = fewdim.fit(frame, features=["a", "b", "c"], reducer={"type": "pca", "components": 2})
    np.testing.assert_allclose(score(model, frame), model.transform(frame)["components"])
