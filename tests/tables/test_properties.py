"""Random tables, written in random dialects, come back as they were."""

import csv
import io
import random
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewdim.errors import InputError
from fewdim.schema import dates
from fewdim.schema.columns import Column
from fewdim.schema.rows import RowReader
from fewdim.tables.reader import read_cells
from tests.tables.helpers import cells, read

LABELS = ["red", "dark blue", "a,b", "c;d", 'the "e"', "é|ü", "two\nlines", "None"]
CELLS = {
    "whole": lambda rng: rng.randint(-50, 5000),
    "fraction": lambda rng: rng.randint(-(10**8), 10**8) / 10**4 + 2**-5,
    "label": lambda rng: rng.choice(LABELS),
    "flag": lambda rng: rng.random() < 0.5,
    "date": lambda rng: datetime(2020, 1, 1) + timedelta(days=rng.randrange(2000)),
}


def random_table(rng):
    kinds = ["fraction", *rng.choices(list(CELLS), k=rng.randint(1, 6))]
    rng.shuffle(kinds)
    table = {
        f"{kind}_{place}": [CELLS[kind](rng) for _ in range(rows)]
        for rows in [rng.randint(20, 50)]
        for place, kind in enumerate(kinds)
    }
    for column in list(table.values())[1:]:
        column[rng.randrange(len(column))] = None
    return table


def write(table, rng):
    separator = rng.choice(",;\t| ")
    marks = str.maketrans(".,", rng.choice([".,", ",.", ", "]))
    grouping, day = rng.choice(["", ","]), rng.choice(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"])
    missing = rng.choice(["?", "n/a", "NaN"] + [""] * (separator != " "))

    def spell(cell):
        if type(cell) in (int, float):
            return format(cell, grouping).translate(marks)
        return (
            cell.strftime(day) if isinstance(cell, datetime) else missing if cell is None else cell
        )

    text = io.StringIO(newline="")
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator="\r\n",
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(rng.choice([[], [["Report"], []]]))
    if header := rng.random() < 0.7:
        writer.writerow(table)
    writer.writerows(map(spell, row) for row in zip(*table.values(), strict=True))
    content = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n", "\r"]))
    return content.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])), header


@pytest.mark.slow
@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_a_random_table_in_a_random_dialect_comes_back(first_seed):
    for seed in range(first_seed, first_seed + 50):
        rng = random.Random(seed)
        expected = random_table(rng)
        data, header = write(expected, rng)
        table = read(data)
        assert list(cells(table).values()) == list(expected.values()), seed
        assert (list(cells(table)) == list(expected)) == header, seed
        again, named = write(dict(zip(cells(table), expected.values(), strict=True)), rng)
        np.testing.assert_array_equal(
            read_cells(again, table.columns).values,
            table.cells(table.columns).values,
            f"{seed=} {named=}",
        )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.text("0123456789.,-+e %", max_size=8),
    st.sampled_from([(".", ""), (".", ","), (",", ""), (",", ".")]),
)
def test_arrow_and_python_read_a_cell_alike(text, notation):
    reader = RowReader([Column("x", "number", decimal=notation[0], thousands=notation[1])])

    def outcome(rows):
        try:
            return repr(reader.read(rows).values + 0)
        except InputError as error:
            return str(error)

    assert outcome([[text]]) == outcome(pa.table({"x": [text]}))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from([*'\n\n\n,,,;\t "#1', "2.5", "a", "Total", "1/2/24", "NA", "-"])))
def test_any_text_is_read_or_refused_with_a_message(parts):
    try:
        table = read("".join(parts))
    except InputError:
        return
    assert 0 < len(table) <= parts.count("\n") + 1


def test_an_iso_time_is_read_as_the_same_time_with_slashes():
    rng = random.Random(0)
    for _ in range(2000):
        year, (month, day, hour, minute) = rng.randrange(2100), map(rng.randrange, (14, 33, 26, 62))
        clock = f"{hour:02}:{minute:02}" + rng.choice(["", ":07", ":60", ":59.25"])
        clock += rng.choice(["", "Z", "+05:30", "-00:45"])
        iso, slashed = (
            dates.readings(f"{year:04}{gap}{month:02}{gap}{day:02} {clock}") for gap in "-/"
        )
        assert iso == slashed
