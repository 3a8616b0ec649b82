"""What a careful colleague would point out about a fitted model."""

from statistics import mean

from fewdim.arrays import Plain
from fewdim.evaluation.confidence import MIN_CLUSTERS
from fewdim.evaluation.importance import dominant
from fewdim.runtime.model import Model
from fewdim.spec import FitSpec
from fewdim.training.columns import listed


def reducer_notes(reducer: Plain, wanted: float | None) -> list[str]:
    notes = []
    if wanted and reducer["components"] < wanted:
        notes.append(
            f"The columns have rank {reducer['components']}, so that many components were kept, "
            f"not {wanted}."
        )
    if not reducer["converged"]:
        notes.append(
            "ICA did not converge: some components are too near Gaussian to be told apart. They "
            "still hold the same information, but are not sources to read one by one."
        )
    return notes


def score_notes(spec: FitSpec, model: Model, metrics: Plain) -> list[str]:
    validation, baseline = metrics["validation"], metrics["baseline"]
    notes = [
        f"The test scores come from {validation['test_rows']:,} of the rows, which no step of "
        f"fitting saw. The served model was then refitted on {validation['served_rows']:,} rows."
    ]
    if validation["test_groups"] < MIN_CLUSTERS:
        notes.append(
            "Too few distinct rows or groups were tested to say how far the scores may vary. "
            "Validation with `folds` tests them all."
        )
    if not _beats(metrics["test"], baseline):
        notes.append(f"The model is not clearly better than the {baseline['method']}.")
    elif columns := [name for name in dominant(metrics["importance"]) if name not in spec.targets]:
        notes.append(
            f"Most of the score comes from {listed(columns)}. Will that be known at prediction "
            "time? If not, fit again with it under `ignore`."
        )
    if model.classes and spec.threshold and model.classes.threshold is None:
        notes.append(
            "The positive class has too few rows to choose a threshold on, so none is set."
        )
    if not metrics["converged"]:
        notes.append("The network was still improving at its end. Longer training may help.")
    return notes


def _beats(test: Plain, baseline: Plain) -> bool:
    if "rmse" in test:
        rmse, r2 = test["confidence"]["rmse"], test["confidence"].get("r2")
        # On a few groups R2 swings with the spread of the targets drawn, and RMSE tells more.
        if rmse and rmse[1] < baseline["rmse"] / 1.5:
            return True
        return bool(r2 and baseline["r2"] is not None and r2[0] > baseline["r2"])
    # By ROC AUC, which neither a rare class nor class weights distort.
    ranked = [each["support"] for each in test["per_class"] if each["roc_auc"] is not None]
    if not ranked:
        return False
    variance = mean((1 / rows + 1 / (test["rows"] - rows)) / 12 for rows in ranked)
    doubt = (variance / max(1, len(ranked) - 1)) ** 0.5
    return bool(test["roc_auc"] > baseline["roc_auc"] + 2 * doubt)
