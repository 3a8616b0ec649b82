import os
import subprocess
import sys

import pytest

FITS = """
import numpy as np
from fewdim.estimators import AppleICA, BPNNRegressor, ENNRegressor

x = np.random.default_rng(0).laplace(size=(700, 37))
for network in (BPNNRegressor(epochs=5, embedding=2), ENNRegressor(generations=20)):
    print(network.fit(x, np.sin(x[:, 0])).predict(x).tolist())
print(AppleICA(n_components=6).fit(x).components_.tolist())
"""


@pytest.mark.slow
def test_the_first_fit_after_an_install_gives_the_same_model_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    compiled, cached = (
        subprocess.check_output([sys.executable, "-c", FITS], env=environment) for _ in range(2)
    )
    assert list(tmp_path.rglob("*.nbc"))
    assert compiled == cached
