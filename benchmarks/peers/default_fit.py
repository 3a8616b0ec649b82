"""The default fit of whichever fewdim is importable. For each task's path read, it prints JSON."""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import fewdim
from fewdim.training.warmup import warm_up


def default_fit(train, test):
    task = "regression" if pd.api.types.is_numeric_dtype(train.y) else "classification"
    start = time.process_time()
    model = fewdim.fit(train, target="y", task=task)
    seconds, answer = time.process_time() - start, model.predict(test.drop(columns="y"))
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder, "model"))
        result = {"seconds": seconds, "megabytes": file.stat().st_size / 1e6}
    if task == "classification":
        chances = pd.DataFrame(answer["probabilities"], columns=answer["classes"])
        outputs = (
            chances.reindex(columns=sorted({*train.y, *test.y}), fill_value=0).to_numpy().tolist()
        )
        return model, result | {"outputs": outputs, "cover": np.nan}
    cover = test.y.between(*np.transpose(answer["intervals"])).mean()
    return model, result | {"outputs": answer["predictions"], "cover": cover}


if __name__ == "__main__":
    warm_up()
    for line in sys.stdin:
        table = pd.read_parquet(line.strip())
        is_train = table.pop("set") == "train"
        print(json.dumps(default_fit(table[is_train], table[~is_train])[1]), flush=True)
