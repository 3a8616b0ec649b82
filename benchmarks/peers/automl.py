"""H2O AutoML for 30 seconds: `automl.py TRAIN.csv TEST.csv`. Prints its outputs for the test rows.

H2O looks for cluster peers on the network, so run this in a network namespace of its own.
"""

import json
import sys
import time

import h2o
from h2o.automl import H2OAutoML

h2o.init(ip="127.0.0.1", bind_to_localhost=True, max_mem_size="8G", verbose=False)
h2o.no_progress()
try:
    train = h2o.import_file(sys.argv[1], header=1)
    test = h2o.import_file(sys.argv[2], header=1, col_types=train.types)
    start = time.perf_counter()
    automl = H2OAutoML(max_runtime_secs=30, seed=0)
    automl.train(y="y", training_frame=train)
    seconds = time.perf_counter() - start
    outputs = automl.predict(test).as_data_frame().select_dtypes("number")
finally:
    h2o.cluster().shutdown()
print(json.dumps({"seconds": seconds, "outputs": outputs[sorted(outputs)].to_numpy().tolist()}))
