"""Park and Kim: evolved and back-propagation networks on fewer and fewer principal components."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewdim.arrays import Plain
from fewdim.errors import FitError
from fewdim.papers import figures
from fewdim.papers.study import PRESETS, Study
from fewdim.plots.plane import boundary
from fewdim.tables.reader import read_frame
from fewdim.tables.table import Table
from fewdim.training.plans import fit, sweep

PROTOCOL: Plain = {
    "target": "class",
    "task": "classification",
    "validation": {"type": "holdout", "test_size": 0.3},
    "seed": 0,
}
NETWORKS = ("enn", "bpnn")
REDUCTIONS = ("No reduction", "25% reduction", "50% reduction", "75% reduction")
# Table II as printed. For each reduction: the dimension, and the accuracies of ENN and BPNN.
PRINTED = {
    "Breast cancer": [(9, 98.53, 98.04), (7, 98.58, 98.14), (5, 98.53, 98.09), (3, 98.58, 98.97)],
    "Australian": [(14, 84.08, 81.00), (10, 73.12, 79.13), (7, 76.92, 81.15), (4, 66.68, 63.46)],
    "Soybean": [(35, 34.94, 85.65), (27, 29.24, 88.47), (18, 26.45, 82.71), (11, 29.56, 72.29)],
    "Diabetes": [(8, 77.57, 77.96), (6, 73.46, 75.71), (4, 74.45, 74.37), (2, 75.45, 73.76)],
    "Iris": [(4, 92.26, 95.55), (3, 87.11, 97.77), (2, 93.11, 97.77), (1, 78.44, 71.11)],
    "Glass": [(9, 54.00, 48.30), (7, 51.53, 50.61), (5, 48.15, 51.84), (3, 49.07, 38.76)],
}
# The searching dimension below which the paper finds ENN ahead.
SMALL_SEARCH = 28
COLUMNS = list(product(["printed", *PRESETS.values()], NETWORKS))


class Cell(NamedTuple):
    name: str
    reduction: int
    dimension: int
    searched: int


# A cell's mean accuracy by (where it comes from, network).
Accuracies = dict[Cell, dict[tuple[str, str], float]]


def table_experiment(study: Study, frames: Mapping[str, pd.DataFrame]) -> None:
    tables = {name: as_in_the_paper(frame) for name, frame in frames.items()}
    means: Accuracies = {}
    for name, frame in frames.items():
        for reduction, (dimension, enn, bpnn) in enumerate(PRINTED[name]):
            searched = dimension * (dimension + frame["class"].nunique())
            cell = Cell(name, reduction, dimension, searched)
            means[cell] = {("printed", "enn"): enn, ("printed", "bpnn"): bpnn}
    rows = {
        cell: {"Data set": cell.name, "Inputs": str(cell.dimension), "Searched": str(cell.searched)}
        | {_heading(column): f"{accuracy:.2f}" for column, accuracy in printed.items()}
        for cell, printed in means.items()
    }
    for preset, settings in PRESETS.items():
        score = partial(_score, tables, preset, study.runs)
        scores = study.each(f"Table II, {settings}", score, list(product(means, NETWORKS)))
        for (cell, network), (mean, deviation) in scores.items():
            means[cell][settings, network] = mean
            spread = f" ± {deviation:.1f}" if study.runs > 1 else ""
            rows[cell][_heading((settings, network))] = f"{mean:.1f}{spread}"

    study.table("table-2-means", "Table II: mean accuracy of groups of cells", _summary(means))
    study.table("table-2", "Table II: accuracy in percent", list(rows.values()))
    points = {
        name: {cell.searched: means[cell] for cell in means if cell.name == name} for name in tables
    }
    draw = partial(figures.accuracy_by_search, points, study.runs)
    study.figure("searching-dimension", "Accuracy against searching dimension", draw)
    if diabetes := tables.get("Diabetes"):
        for network in NETWORKS:
            reducer = {"type": "pca", "preset": "paper", "components": 2}
            model = fit(diabetes, reducer=reducer, network=_method(network, "paper"), **PROTOCOL)
            title = f"Decision boundary of {network.upper()} on Diabetes, paper preset"
            draw = partial(boundary, predictor=model, table=diabetes)
            study.figure(f"boundary-{network}", title, draw)


def as_in_the_paper(frame: pd.DataFrame) -> Table:
    """A fit would add a column that flags each gap, and the dimensions would not be the paper's."""
    return read_frame(frame.fillna(frame.drop(columns="class").median()))


def _method(kind: str, preset: str) -> Plain:
    return {"type": kind, "preset": preset}


def _score(
    tables: Mapping[str, Table], preset: str, runs: int, case: tuple[Cell, str]
) -> tuple[float, float]:
    """A sweep of one cell. Splits follow from the table and the seed, so all cells share them."""
    cell, network = case
    (result,) = sweep(
        tables[cell.name],
        reducers=_method("pca", preset) if cell.reduction else "none",
        components=[cell.dimension],
        networks=_method(network, preset),
        repeats=runs,
        **PROTOCOL,
    )["cells"]
    if result["mean"] is None or result["deviation"] is None:
        raise FitError(f"{cell.name}, {result['name']}: {result['error']}")
    return 100 * result["mean"], 100 * result["deviation"]


def _summary(means: Accuracies) -> list[dict[str, str]]:
    groups = {"All": list(means)}
    for reduction, title in enumerate(REDUCTIONS):
        groups[title] = [cell for cell in means if cell.reduction == reduction]
    small = [cell for cell in means if cell.searched < SMALL_SEARCH]
    groups[f"Searched ≥ {SMALL_SEARCH}"] = [cell for cell in means if cell not in small]
    groups[f"Searched < {SMALL_SEARCH}"] = small
    groups[f"Searched < {SMALL_SEARCH} at 75%"] = [cell for cell in small if cell.reduction == 3]
    return [
        {"Cells": f"{title} ({len(cells)})"}
        | {_heading(c): f"{np.mean([means[cell][c] for cell in cells]):.1f}" for c in COLUMNS}
        for title, cells in groups.items()
        if cells
    ]


def _heading(column: tuple[str, str]) -> str:
    return f"{column[1].upper()}, {column[0]}"
