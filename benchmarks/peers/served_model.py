"""Fits the peers' model: `served_model.py TABLE.csv FOLDER mlserver|onnx`."""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

table, folder = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1), Path(sys.argv[2])
x, y = table[:, :-1], table[:, -1]
network = MLPRegressor(hidden_layer_sizes=[32], random_state=0)
model = make_pipeline(StandardScaler(), PCA(10), network).fit(x, y)
if sys.argv[3] == "onnx":
    from skl2onnx import to_onnx

    (folder / "model.onnx").write_bytes(to_onnx(model, np.float32(x[:1])).SerializeToString())
else:
    joblib.dump(model, folder / "model.joblib")
    for name, batch in (("plain", 0), ("batched", 32)):
        settings = {
            "name": name,
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": str(folder / "model.joblib")},
            "max_batch_size": batch,
            "max_batch_time": 0.002,
        }
        (folder / name).mkdir()
        (folder / name / "model-settings.json").write_text(json.dumps(settings))
