"""The rules of thumb that steer a default fit, in one place.

`benchmarks/run ablation` switches off those that are no mere sizes or budgets, and
docs/benchmarks.md shows what that costs.
A method's own constants stand beside its code, with their source.
"""

# Which rows give the score.

FOLDS = 5
# Up to here every row is tested, by cross-validating the whole procedure.
CROSS_VALIDATE_UP_TO_ROWS = 700
# The 95% range of a cross-validated score is stretched by this, since the folds share rows.
CROSS_VALIDATED_RANGE = 1.25
# Replicates, and rows that share one held value, stay on one side of each split.
GROUP_REPLICATES = True

# Which cells are trained on.

# A wild cell misses by this many times more than any other in its column. A long tail has no gap.
WILD_GAP = 4.0

# The search.

# Estimated seconds of one core. They grow as the root of the row count, between these counts.
SEARCH_SECONDS = {"quick": 0.8, "normal": 3.5, "thorough": 40.0}
SEARCH_GROWS_BETWEEN_ROWS = (1000, 50_000)
# Folds are added until so many held-out rows compare the candidates.
TUNING_ROWS = 1000
# Of a spectrum's treatments, so many of the best get the further candidates.
BEST_TREATMENTS = 3
# Blend weights are averaged over so many bootstrap samples of the held-out rows.
BLEND_SAMPLES = 40
# A pipeline with less weight is left out of the blend, since each one slows prediction.
LEAST_BLEND_WEIGHT = 0.07
# In choosing a blend, no row counts as missed by more than this many typical misses.
BLEND_ROW_LIMIT = 2.5
# The most units of a kernel network, each of which costs time in every prediction.
KERNEL_CENTRES = 1500

# Intervals.

# Folds are added until so many held-out rows calibrate a model.
CALIBRATION_ROWS = 300
# An interval's width follows the prediction, with a knot for so many held-out rows.
ROWS_PER_INTERVAL_KNOT = 60
# Intervals widen for a row whose novelty passes this, where 1 is the limit of an unusual row.
INTERVALS_WIDEN_FROM = 0.5
