"""How good a model is and how far to trust it: scores, calibration, importance and drift."""
