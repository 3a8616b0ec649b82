"""Exact Shapley values by the shap library: `shap_values.py MODEL ROWS.npy SITE_PACKAGES`."""

import json
import site
import sys

import numpy as np
import shap

site.addsitedir(sys.argv[3])  # The model is read by fewdim itself, which needs only NumPy.
import fewdim

model = fewdim.load(sys.argv[1]).model
background = shap.maskers.Independent(model.background.rows)
explainer = shap.explainers.Exact(lambda rows: model.outputs(rows)[:, 0], background)
print(json.dumps(explainer(np.load(sys.argv[2]), silent=True).values.tolist()))
