"""What is to be predicted: classes or numbers."""

import re

import numpy as np
import pyarrow as pa

from fewdim.arrays import LARGEST, Floats, Ints
from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.runtime.classes import Classes
from fewdim.schema.arrow import is_text, read_array
from fewdim.schema.cell import to_text, trim_label
from fewdim.schema.columns import Column, Label
from fewdim.spec import FitSpec, TableSpec
from fewdim.tables.table import Table
from fewdim.training.problem.columns import listed

MAX_CLASSES = 500
# Whole numbers with no more values than this may be classes, so a finding names the task.
MAX_CODES = 50
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(code|class|label|type|category|mode|state|id)$|^fault$")


def find_classes(
    spec: TableSpec, targets: list[Column], cells: Floats, findings: list[Finding]
) -> Classes | None:
    """The target's classes, or None for regression."""
    if len(targets) > 1 and spec.task == "classification":
        raise InputError("Classification takes one target. Fit one model for each.")
    values, counts = np.unique(cells[:, 0], return_counts=True)
    target = targets[0]
    if spec.task == "regression" or len(targets) > 1:
        classify = False
    else:
        classify = target.coded or spec.task == "classification"
        if not classify and _may_be_codes(target, counts):
            classify = _are_codes(target, values, counts)
            taken = "classes. For a quantity, set `task` to regression"
            if not classify:
                taken = "a quantity. For classes, set `task` to classification"
            if len(values) > 2:
                message = f"{target.name!r} has only {len(values)} values, taken as {taken}."
                findings.append(finding("task_guessed", message, columns=[target.name]))
    if not classify:
        _check_numbers(targets, cells)
        return None

    labels: list[Label] = (values.astype(int) if target.whole or target.coded else values).tolist()
    if target.coded:
        labels = [target.categories[int(code)] for code in labels]
    if len(labels) < 2:
        raise InputError(f"{target.name!r} has only one class, {labels[0]!r}; a fit needs two.")
    if len(labels) > min(MAX_CLASSES, max(2, len(cells) // 2)):
        raise InputError(
            f"{target.name!r} has {len(labels):,} classes in {len(cells):,} rows. A fit takes at "
            f"most {MAX_CLASSES}, with two rows each on average. Merge the rare ones."
        )
    if rare := [str(label) for label, count in zip(labels, counts, strict=True) if count == 1]:
        message = f"A class with one row can be learned but not fairly scored: {listed(rare)}."
        findings.append(finding("class_with_one_row", message, columns=[target.name]))
    return Classes(labels, values)


def _may_be_codes(target: Column, counts: Ints) -> bool:
    if len(counts) == 1 or counts.mean() < 3:
        return False
    return len(counts) == 2 or (target.whole and len(counts) <= MAX_CODES)


def _are_codes(target: Column, values: Floats, counts: Ints) -> bool:
    if len(values) < 5 or _CODE_NAME.search(target.name):
        return True
    # Beyond ten values, only an even spread tells class numbers from counts.
    is_even = len(counts) <= 30 and counts.min() >= max(5, counts.mean() / 2)
    # Class numbers run on with few gaps, unlike standards of 0, 5, 10, 20 and 50.
    return bool((len(values) <= 10 or is_even) and np.median(np.diff(values)) <= 1)


def labels_as_written(table: Table, target: Column, classes: Classes) -> list[Label]:
    """As text, if some label of a number column is written as no number is: 1.10, +1 or 1E5."""
    cells = table.data.column(target.name)
    if target.coded or not is_text(cells):
        return classes.labels
    written = pa.chunked_array([cells.unique()])
    spellings: dict[float, str] = {}
    for cell, text in zip(read_array(written, target).tolist(), written.to_pylist(), strict=True):
        spellings.setdefault(cell, trim_label(text))
    labels = [spellings[cell] for cell in classes.cells.tolist()]
    are_plain = all(
        label.replace(",", ".") in (to_text(cell), repr(cell))
        for label, cell in zip(labels, classes.cells.tolist(), strict=True)
    )
    return classes.labels if are_plain else list(labels)


def _check_numbers(targets: list[Column], cells: Floats) -> None:
    for target, column in zip(targets, cells.T, strict=True):
        values = column[~np.isnan(column)]
        if target.type != "number":
            raise InputError(f"Regression needs numbers, and {target.name!r} is a {target.type}.")
        if values.min() == values.max():
            raise InputError(
                f"{target.name!r} is {values[0]:g} in every row: with only one class or value "
                "there is nothing to learn."
            )
        if np.abs(values).max() > LARGEST:
            raise InputError(f"{target.name!r} has values beyond {LARGEST:g}. Rescale it.")


def find_label(classes: Classes, label: Label, setting: str) -> int:
    """A class by its label, in any spelling that JSON allows: keys there are always text."""
    if label in classes.labels:  # Aa and AA may both be classes.
        return classes.labels.index(label)
    for index, known in enumerate(classes.labels):
        if str(label).casefold() in (str(known).casefold(), _whole(known)):
            return index
    known_labels = listed([str(known) for known in classes.labels])
    raise InputError(f"`{setting}` names {label!r}, but the classes are {known_labels}.")


def _whole(label: Label) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def row_weights(spec: TableSpec, classes: Classes | None, y: Floats) -> Floats:
    if spec.class_weight is None:
        return np.ones(len(y))
    if classes is None:
        raise InputError("`class_weight` needs classes, and this is a regression.")
    if spec.class_weight == "balanced":
        by_class = 1 / y.sum(axis=0).clip(1)
    else:
        by_class = np.ones(y.shape[1])
        for label, weight in spec.class_weight.items():
            by_class[find_label(classes, label, "class_weight")] = weight
    weights: Floats = y @ by_class
    return weights / float(weights.mean())


def positive_class(spec: FitSpec, classes: Classes, y: Floats) -> int | None:
    """The class to tabulate thresholds for: the one named, or the rarer of two."""
    if spec.positive is not None:
        return find_label(classes, spec.positive, "positive")
    if spec.threshold is None and len(classes.labels) > 2:
        return None
    return len(classes.labels) - 1 - int(y.sum(axis=0)[::-1].argmin())
