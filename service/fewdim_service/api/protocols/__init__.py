"""Other servers' wire formats, so that their callers need only a new URL.

A protocol decodes and encodes; the limits, the keys and the predictor are those of /predict.
"""
