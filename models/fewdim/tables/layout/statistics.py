"""The statistics that people write below their data, and the labels that name them."""

import re
from collections.abc import Callable

import numpy as np

from fewdim.arrays import Floats
from fewdim.schema.cell import normalise_label

# From a column's values to the figures that may be meant, as a deviation has two definitions.
Statistic = Callable[[Floats], list[float]]


def total(values: Floats) -> list[float]:
    return [float(values.sum())]


def mean(values: Floats) -> list[float]:
    return [float(values.mean())]


def _count(values: Floats) -> list[float]:
    return [len(values)]


def _deviation(values: Floats) -> list[float]:
    return [float(values.std()), float(values.std(ddof=1))]


def _relative_deviation(values: Floats) -> list[float]:
    return [float(sd / values.mean()) * scale for sd in _deviation(values) for scale in (1, 100)]


def _standard_error(values: Floats) -> list[float]:
    return [sd / len(values) ** 0.5 for sd in _deviation(values)]


def _quantile(share: float) -> Statistic:
    return lambda values: [float(np.quantile(values, share))]


# These words may stand anywhere in a label, as in "Batch 2 total".
_WORDS: dict[str, list[Statistic]] = {
    r"rsd|cv": [_relative_deviation],
    r"sem?|std\.? ?err\w*|standard error": [_standard_error],
    r"s\.?d|std?\.? ?dev\w*|std|standard ?(deviation|abweichung)|stabw|[eé]cart.type": [_deviation],
    r"mean|average|avg|mittel(wert)?|durchschnitt|moyenne|m[eé]dia|promedio": [mean],
    r"среднее|平均值?": [mean],
    r"geo(metric )?mean": [lambda values: [float(np.exp(np.log(values).mean()))]],
    r"median": [_quantile(0.5)],
    # A row of totals often gives the mean or the count where a sum would make no sense.
    r"(sub)?(totals?|totale|totaal|sum|summe|suma|somme)|gesamt\w*|overall": [total, mean, _count],
    r"итого|всего|[合总][计計]": [total, mean, _count],
}
# These mean other things too, and must be the whole label.
_WHOLE_LABELS: dict[str, list[Statistic]] = {
    r"var|variance": [lambda values: [sd**2 for sd in _deviation(values)]],
    r"min(imum)?|lowest": [_quantile(0)],
    r"max(imum)?|highest": [_quantile(1)],
    r"range": [lambda values: [float(np.ptp(values))]],
    r"n|count|anzahl": [_count],
}
_LABELS = {
    **{re.compile(rf"(.{{0,30}}\W)?({words})(\W.{{0,20}})?"): f for words, f in _WORDS.items()},
    **{re.compile(rf"({words})[.: =]*"): f for words, f in _WHOLE_LABELS.items()},
}
_NAMED = dict.fromkeys(each for named in _LABELS.values() for each in named)
# The quartiles have no label here, since Q1 and 25% more often name samples.
QUARTILES = [_quantile(0.25), _quantile(0.75)]
STATISTICS = [*_NAMED, *QUARTILES]


def statistics_named(label: str) -> list[Statistic]:
    """There may be several, as in "Mean ± SD"."""
    label = normalise_label(label)
    return [each for words, named in _LABELS.items() if words.fullmatch(label) for each in named]
