"""What a team would write by hand: FastAPI, pydantic and onnxruntime."""

import numpy as np
import onnxruntime
from fastapi import FastAPI
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = options.inter_op_num_threads = 1
session = onnxruntime.InferenceSession("model.onnx", options)
app = FastAPI()
NAMES = [f"x{k}" for k in range(30)]


class Records(BaseModel):
    rows: list[dict[str, float]]


class Arrays(BaseModel):
    rows: list[list[float]]


class Predictions(BaseModel):
    predictions: list[float]


def predict(rows: list[list[float]]) -> Predictions:
    (outputs,) = session.run(None, {"X": np.array(rows, np.float32)})
    return Predictions(predictions=outputs[:, 0].tolist())


@app.post("/records")
async def records(body: Records) -> Predictions:
    return predict([[row[name] for name in NAMES] for row in body.rows])


@app.post("/arrays")
async def arrays(body: Arrays) -> Predictions:
    return predict(body.rows)
