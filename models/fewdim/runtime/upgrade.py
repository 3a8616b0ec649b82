"""Brings what format 1 stored about a model up to date. The model's numbers need no change."""

from fewdim.arrays import Plain
from fewdim.findings import from_notes


def upgrade_description(description: Plain) -> Plain:
    """Format 1 had notes but no findings."""
    return {"findings": from_notes(description.get("notes", []))} | description


def upgrade_metrics(metrics: Plain) -> Plain:
    """Format 1 did not tag scores with their task."""
    upgraded = metrics | {
        name: _tagged(metrics[name]) for name in ("test", "train", "baseline") if name in metrics
    }
    if done := metrics.get("recalibration"):
        upgraded["recalibration"] = done | {
            "before": _tagged(done["before"]),
            "after": _tagged(done["after"]),
            "warnings": [{"code": "note"} | warning for warning in done["warnings"]],
        }
    return upgraded


def _tagged(scores: Plain) -> Plain:
    return {"task": "classification" if "accuracy" in scores else "regression"} | scores
