"""Chooses a blend of pipelines for each split, by their error on held-out rows."""
