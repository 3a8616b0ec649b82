"""How far each column has moved since training, beside how far it moved during training.

Any week of a plant's data differs from the whole year. So a run of rows has drifted only if it
strays further than runs of that length did within the training rows.
"""

import numpy as np

from fewdim.arrays import LARGEST, Flags, Floats, Ints
from fewdim.reports.scores import ColumnDrift
from fewdim.runtime.drift_reference import DriftReference, TrainingWindows
from fewdim.schema.columns import UNSEEN, Column

# A longer table is sampled down to about this many rows.
MAX_ROWS = 20_000
EDGES = 9
# The bins between the edges, then one for new categories and one for missing cells.
BINS = EDGES + 3
# However steady the training rows were, a smaller PSI is no drift. It is the customary limit.
LEAST_PSI = 0.25
# Nor is a smaller shift of the mean, in standard deviations.
LEAST_SHIFT = 0.25
# Both least limits grow by what chance gives for few rows: for the shift, so many standard errors.
STANDARD_ERRORS = 3
# Values count as no more than this many standard deviations, so one spike cannot move a mean far.
MAX_DEVIATIONS = 10
# Training windows double in length from this many rows to half the table.
SHORTEST_WINDOW = 16
MAX_WINDOWS = 64
# The share of training windows that stay within each limit.
WITHIN = 0.97


def fit_reference(values: Floats, columns: list[Column]) -> DriftReference:
    """`values` are the training rows, in time order if they have one."""
    stride = len(values) // MAX_ROWS + 1
    values = values[::stride].clip(-LARGEST, LARGEST)
    is_known = ~np.isnan(values)
    known = is_known.sum(axis=0)
    places = np.arange(1, EDGES + 1)[:, None] * known // (EDGES + 1)
    edges = np.take_along_axis(np.sort(values, axis=0), places, 0)
    bins = _bins(values, edges, columns)

    centre = values.sum(axis=0, where=is_known) / known.clip(1)
    spread = np.sqrt(((values - centre) ** 2).sum(axis=0, where=is_known) / known.clip(1))
    # A category has no mean to shift, and a constant has no scale for one.
    spread[(spread <= 1e-13 * np.abs(centre)) | [column.coded for column in columns]] = np.inf
    deviations = _deviations(values, centre, spread)
    doublings = int(np.log2(max(1, len(values) / 2 / SHORTEST_WINDOW)))
    lengths = np.maximum(len(values) // 2 >> np.arange(doublings, -1, -1), 1)
    limits = _window_limits(bins, deviations, lengths).astype(np.float32)
    windows = TrainingWindows(centre, spread, lengths * float(stride), limits)
    return DriftReference(edges, _shares(bins).astype(np.float32), len(values), windows)


def drift(
    reference: DriftReference, values: Floats, columns: list[Column], length: int | None = None
) -> list[ColumnDrift]:
    """For a run of consecutive rows, or an even sample of a run of `length` rows.

    The column that has moved furthest comes first.
    """
    length, values = length or len(values), values[:: len(values) // MAX_ROWS + 1]
    then, now = reference.shares.astype(float), _shares(_bins(values, reference.edges, columns))
    psi = _psi(now, then, min(len(values), reference.rows))
    chance = 1 / len(values) + 1 / reference.rows
    score, shifts = psi / (LEAST_PSI + 2 * EDGES * chance), [None] * len(columns)
    if windows := reference.windows:
        psi_limit, fall_limit, rise_limit = _limits_at(windows, length)
        deviations = _deviations(values, windows.centre, windows.spread)
        known = np.count_nonzero(~np.isnan(deviations), axis=0)
        shift = np.nansum(deviations, axis=0) / known.clip(1)
        least = LEAST_SHIFT + STANDARD_ERRORS * np.sqrt(1 / known.clip(1) + 1 / reference.rows)
        shift_limit = np.maximum(np.where(shift < 0, fall_limit, rise_limit), least)
        score = np.minimum(score, psi / np.maximum(psi_limit, LEAST_PSI))
        score = np.maximum(score, np.abs(shift) / shift_limit)
        shifts = np.where(np.isfinite(windows.spread) & (known > 0), shift, np.array(None)).tolist()
    return [
        ColumnDrift(
            column=columns[k].name,
            score=float(score[k]),
            psi=float(psi[k]),
            shift=shifts[k],
            drifted=bool(score[k] > 1),
            missing=float(now[-1, k]),
            missing_in_training=float(then[-1, k]),
        )
        for k in np.argsort(-score, kind="stable").tolist()
    ]


def _limits_at(windows: TrainingWindows, length: int) -> Floats:
    """Interpolated between the two nearest lengths, on a logarithmic scale."""
    places = np.arange(len(windows.lengths))
    place = np.interp(np.log(length), np.log(windows.lengths), places)
    return np.tensordot((1 - np.abs(places - place)).clip(0), windows.limits, 1)


def _window_limits(bins: Ints, deviations: Floats, lengths: Ints) -> Floats:
    """Each window is set against the rows outside it, as new rows are against all of them."""
    rows = len(bins)
    starts = [
        np.linspace(0, rows - length, min(MAX_WINDOWS, 4 * rows // length - 3)).astype(int)
        for length in lengths
    ]
    ends = [start + length for start, length in zip(starts, lengths, strict=True)]
    cuts = np.unique(np.concatenate([*starts, *ends]))
    # With totals up to each cut, any window's total is one difference.
    counts = _running_totals(np.stack([bins == each for each in range(BINS)], axis=1), cuts)
    sums = _running_totals(np.nan_to_num(deviations), cuts)
    limits = []
    for length, start, end in zip(lengths.tolist(), starts, ends, strict=True):
        first, last = cuts.searchsorted(start), cuts.searchsorted(end)
        inside, total = counts[last] - counts[first], sums[last] - sums[first]
        outside, rest = counts[-1] - inside, max(1, rows - length)
        psi = _psi(inside / length, outside / rest, length)
        shift = total / (length - inside[:, -1]).clip(1)
        shift -= (sums[-1] - total) / (rest - outside[:, -1]).clip(1)
        ordered = np.sort(np.stack([psi, -shift, shift], axis=1), axis=0)
        limits.append(ordered[round(WITHIN * (len(start) - 1))])
    return np.array(limits)


def _running_totals(by_row: Floats | Flags, cuts: Ints) -> Floats:
    """The sum of the rows before each cut. The first cut is 0, and the last the row count."""
    totals = np.zeros((len(cuts), *by_row.shape[1:]), np.float32)
    for place in range(1, len(cuts)):
        part = by_row[cuts[place - 1] : cuts[place]].sum(axis=0, dtype=np.float32)
        totals[place] = totals[place - 1] + part
    return totals


def _psi(now: Floats, then: Floats, rows: int) -> Floats:
    """The population stability index, from shares of the shape (..., bins, columns)."""
    # Half a row of the smaller sample in every bin keeps an empty bin from counting as infinite.
    prior = 0.5 / rows
    return np.asarray(((now - then) * np.log((now + prior) / (then + prior))).sum(axis=-2))


def _deviations(values: Floats, centre: Floats, spread: Floats) -> Floats:
    apart = values.clip(-LARGEST, LARGEST) - centre
    return np.asarray((apart / spread).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS))


def _bins(values: Floats, edges: Floats, columns: list[Column]) -> Ints:
    """A repeated edge, as in a column of codes, is a bin of its own; so are unseen and missing."""
    tied = np.diff(edges, axis=0, append=np.nan) == 0
    bins = np.zeros(values.shape, np.int8)
    for edge, is_tied in zip(edges, tied, strict=True):
        bins += (values > edge) | (is_tied & (values == edge))
    bins[(values == UNSEEN) & [column.coded for column in columns]] = BINS - 2
    bins[np.isnan(values)] = BINS - 1
    return bins


def _shares(bins: Ints) -> Floats:
    return np.array([(bins == each).mean(axis=0) for each in range(BINS)])
