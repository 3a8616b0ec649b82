"""From a model file to an answer, on NumPy alone."""
