"""Tell a header of numbers, such as wavelengths or years, from a first row of data."""

from itertools import pairwise

# A row's numbers by their column.
Numbers = dict[int, float]


def is_axis(row: Numbers, below: list[Numbers], worded: bool) -> bool:
    """`worded`: the row also has a word, such as "id", above a column of numbers."""
    values = list(row.values())
    if not row or not below or len(set(values)) < len(values):
        return False
    columns = {place: [other[place] for other in below if place in other] for place in row}
    apart = all(_is_far(row[place], column) for place, column in columns.items())
    if worded or len(row) > 4:
        apart |= all(_is_only_whole(row[place], column) for place, column in columns.items())
    if worded:
        return apart or (len(row) > 2 and _is_even(row))
    if apart and len(below) > 1 and len(row) >= (3 if _is_ordered(row) else 8):
        return True
    is_like_the_rest = not apart and any(len(other) > 2 and _is_even(other) for other in below)
    return _is_regular(row) and not is_like_the_rest


def is_lone_axis(row: Numbers, worded: bool) -> bool:
    """Whether the only row of a file is an axis, with no rows below to compare it with."""
    if worded and len(row) > 2 and _is_ordered(row):
        return True
    return len(row) > 4 and _is_even(row) and (min(row.values()) >= 100 or len(row) > 9)


def is_second_axis(row: Numbers, header: Numbers, below: list[Numbers]) -> bool:
    """Whether a row below the header is an axis too, as wavenumbers below wavelengths are."""
    if len(row) < (4 if header else 8) or len(below) < 3 or not _is_ordered(row):
        return False
    far = [_is_far(row[p], [other[p] for other in below if p in other]) for p in row]
    return sum(far) >= 0.9 * len(far)


def lies_apart(row: Numbers, others: list[Numbers]) -> bool:
    """Whether each figure is outside the range of its column."""
    columns = {place: [other[place] for other in others if place in other] for place in row}
    return all(not c or not min(c) <= row[place] <= max(c) for place, c in columns.items())


def _is_ordered(row: Numbers) -> bool:
    values = list(row.values())
    return sorted(set(values)) in (values, values[::-1])


def _is_regular(row: Numbers) -> bool:
    """Whether the steps are more regular than measurements are by chance."""
    values = list(row.values())
    steps = {after - before for before, after in pairwise(values)}
    if steps == {1} and (1900 <= values[0] <= 2100 or len(values) > 2 + values[0] >= 2):
        return True  # years, or the columns' own numbers
    if len(values) > 2 and len(steps) == 1 and min(values) >= 100:
        return True
    return len(values) > 4 and _is_even(row)


def _is_even(row: Numbers) -> bool:
    slopes = [(y - x) / (j - i) for (i, x), (j, y) in pairwise(row.items())]
    return slopes[0] != 0 and all(abs(slope / slopes[0] - 1) < 0.05 for slope in slopes)


def _is_far(value: float, column: list[float]) -> bool:
    if not column:
        return False
    low, high = min(column), max(column)
    reach = 3 * max(high - low, abs(high) / len(column))
    return not low - reach <= value <= high + reach


def _is_only_whole(value: float, column: list[float]) -> bool:
    return value.is_integer() and len(column) > 4 and not any(map(float.is_integer, column))
