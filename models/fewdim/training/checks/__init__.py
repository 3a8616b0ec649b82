"""Looks at the rows before any fit: wild cells, replicates, time order and spectra."""

from fewdim.training.checks.inspection import Inspection, inspect_rows

__all__ = ["Inspection", "inspect_rows"]
