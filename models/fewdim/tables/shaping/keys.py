"""Find the rows of two tables that have the same key."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.schema.cell import normalise_label
from fewdim.tables.shaping.typed_column import TypedColumn

# Between the cells of a key of several columns.
SEPARATOR = "\x1f"
# A lab sheet may list the files' names, and a spreadsheet drops the zeros of 007.
_EXTENSION = re.compile(r"\.(jdx|j?dx|jcm|spc|csv|txt|tsv|dpt|asc|prn|dat|npy|mat)$")
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


def keys_of(columns: Sequence[TypedColumn]) -> pa.ChunkedArray:
    """Each row's key as text, so that 7 in one table is "7" in the other. Null if a cell is."""
    texts = [pc.utf8_trim_whitespace(column.values.cast(pa.string())) for column in columns]
    return pc.binary_join_element_wise(*texts, SEPARATOR)


def other_spellings(own: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """For each of `others` that is one of `own` in another spelling, and can be no other: that one.

    Where either table tells two such spellings apart, they are different keys.
    """
    own_forms, other_forms = _by_plain_form(own), _by_plain_form(others)
    return {
        spellings[0]: matches[0]
        for plain, spellings in other_forms.items()
        if len(spellings) == len(matches := own_forms.get(plain, [])) == 1 and spellings != matches
    }


def _by_plain_form(keys: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    found = defaultdict(list)
    for key in keys:
        cells = (_EXTENSION.sub("", normalise_label(cell)) for cell in key.split(SEPARATOR))
        found[tuple(_LEADING_ZEROS.sub("", cell) for cell in cells)].append(key)
    return found
