"""A row goes only if its figures sum up other rows, and rows sent to a model each get an answer."""

import numpy as np
import pytest

from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.tables.reader import read_cells
from tests.tables.helpers import cells, found, lines, read, readings, workbook

VALUES = readings(12)
HEADER = ["sample", "a", "b", "c"]
ROWS = [[f"S{n}", *row] for n, row in enumerate(VALUES.tolist())]
INPUTS = [Column(name, "number") for name in "abc"]
DEVIATIONS = VALUES.std(axis=0, ddof=1)


def row(label, figures, digits=2):
    return [label, *np.round(figures, digits).tolist()]


MEAN, TOTAL = row("Mean", VALUES.mean(axis=0)), row("Total", VALUES.sum(axis=0))
FOOTERS = {
    "mean and spread": [
        MEAN,
        row("SD", DEVIATIONS),
        row("RSD %", 100 * DEVIATIONS / VALUES.mean(axis=0), 1),
    ],
    "after a gap": [
        [""] * 4,
        row("Average:", VALUES.mean(axis=0), 1),
        row("Std. Dev.", DEVIATIONS),
    ],
    "extremes": [row("Min", VALUES.min(axis=0)), row("Max", VALUES.max(axis=0)), ["n", 12, 12, 12]],
    "german": [row("Mittelwert", VALUES.mean(axis=0)), row("Standardabweichung", DEVIATIONS)],
    "percentages": [["CV", *(f"{share:.1%}" for share in DEVIATIONS / VALUES.mean(axis=0))]],
    "median": [row("Median (all)", np.median(VALUES, axis=0))],
    "partly filled": [["Grand Total", "", TOTAL[2], ""]],
}


@pytest.mark.parametrize("name", FOOTERS)
def test_statistics_below_the_data_are_left_out_with_a_word(name):
    rows = [HEADER, *ROWS, *FOOTERS[name]]
    for content in (lines(rows).encode(), workbook(sheet=rows)):
        table = read(content)
        assert cells(table)["a"] == VALUES[:, 0].tolist()
        assert found(table, "summary_rows")["rows"] == [12]
        sent = read_cells(content, INPUTS)
        np.testing.assert_array_equal(sent.values, VALUES)
        assert "summary_rows" in [warning["code"] for warning in sent.warnings]


@pytest.mark.parametrize(
    "footer",
    [
        [row("Ortalama", VALUES.mean(axis=0), 3), row("Sapma", DEVIATIONS, 3)],
        [row("", VALUES.mean(axis=0), 3)],
        [["count", 12, 12, 12], MEAN, row("25%", np.quantile(VALUES, 0.25, axis=0))],
        [
            row(label, np.quantile(VALUES, share, axis=0))
            for label, share in (("Q1", 0.25), ("Median", 0.5), ("Q3", 0.75))
        ],
        [["LOD", 0.1, 0.1, 0.2]],
        [["Statistics", "", "", ""], MEAN, ["95% CI", 3.1, 2.9, 3.3], ["Checked", "yes", "", ""]],
    ],
)
def test_a_footer_in_other_words_goes_from_an_upload(footer):
    assert cells(read(lines([HEADER, *ROWS, *footer])))["a"] == VALUES[:, 0].tolist()


def test_statistics_above_the_data():
    assert len(read(lines([HEADER, MEAN, *ROWS]))) == 12


def test_subtotals_among_the_data():
    rows = [["batch", "run", "a", "b", "c"]]
    for batch, values in zip("ABC", np.split(VALUES, 3), strict=True):
        rows += [[batch, run, *cells] for run, cells in enumerate(values.tolist())]
        rows += [[batch, *row("Mean", values.mean(axis=0))], ["", *row("SD", values.std(axis=0))]]
    table = read(lines([*rows, ["Total", "", *TOTAL[1:]]]))
    assert cells(table)["a"] == VALUES[:, 0].tolist()
    assert cells(table)["run"] == [0, 1, 2, 3] * 3


STAYING = {
    "a centre point": "a,b\n-1,-1\n1,-1\n-1,1\n1,1\n0,0\n",
    "a named centre point": "run,a,b\nr1,10,1\nr2,30,1\nr3,10,3\nr4,30,3\ncentre,20,2\n",
    "a grade": "grade,a,b\nGood,1,10\nAverage,2.5,11\nPoor,3,30\nGood,1.5,29\nAverage,2,20\n",
    "a grade with an id": "id,grade,a,b\ns1,Good,1,10\ns2,Poor,3,30\ns3,Average,2,20\n",
    "a name": "who,a,b\nAnn,1,7\nBo,9,2\nCy,4,4\nMax,5,6\n",
    "a method": "test,a,b\nfree,1,7\nbound,9,2\nfree,4,4\nTotal nitrogen,5,6\n",
    "a plant": "where,a,b\nTank,1,7\nPump,9,2\nMill,4,4\nCrude unit,15,16\n",
    "a caption over usual figures": "id,a,b\nx,1,7\ny,9,2\nz,4,4\nw,6,5\nLOQ,5,4.5\n",
    "an id alone": "id,a,b\nLot: 1,1,7\nLot: 2,9,2\nLot: 3,4,4\nLot: 4,,\n",
    "a marker": "a,b,c\n1.5,2,3\n2.5,3,1\n3.5,4,2\n4.5,5,n/a\n",
    "a blank": "a,b\n1,2\n0,0\n-1,-2\n0,0\n0,0\n",
}


@pytest.mark.parametrize("name", STAYING)
def test_a_last_row_that_only_looks_like_a_summary_stays(name):
    text = STAYING[name]
    assert len(read(text)) == text.count("\n") - 1
    assert len(read_cells(text.encode(), INPUTS[:2]).values) == text.count("\n") - 1


def test_a_label_that_the_model_knows_is_no_summary():
    grade = Column("grade", "category", ("Average", "Good", "Poor"))
    text = b"grade,a,b\nGood,1,10\nPoor,3,30\nAverage,2,20\n"
    assert read_cells(text, [grade, *INPUTS[:2]]).values[:, 0].tolist() == [1, 2, 0]


def test_sums_with_no_label_go_from_an_upload_but_get_an_answer():
    text = lines([HEADER[1:], *VALUES.tolist(), TOTAL[1:]])
    assert len(read(text)) == 12
    assert len(read_cells(text.encode(), INPUTS).values) == 13
    assert len(read_cells(text.encode(), INPUTS, labelled=True).values) == 12


def test_a_reply_that_cannot_warn_leaves_out_nothing():
    text = lines([HEADER, ["LOD", 0.1, 0.1, 0.2], *ROWS, TOTAL]).encode()
    assert len(read_cells(text, INPUTS).values) == 12
    assert len(read_cells(text, INPUTS, can_warn=False).values) == 14
    with pytest.raises(InputError, match="Row 12, column 'a'"):
        read_cells(lines([HEADER, *ROWS, HEADER, *ROWS]).encode(), INPUTS, can_warn=False)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        (b"a,b\n1,0\n,\n2,0\n3,0\n", [1, np.nan, 2, 3]),
        (b"a,b\n,\n1,0\n,\n", [np.nan, 1, np.nan]),
        (b"a,b\n--,--\n1,0\n2,0\n", [np.nan, 1, 2]),
        (b",\n1,0\n2,0\n", [np.nan, 1, 2]),
        (b"a,b\n1,0\n\n2,0\n\n", [1, 2]),
        (b"100,200\n1,2\n2,1\n1,1\n", [100, 1, 2, 1]),
        (b"a\n1\n\n3\n\n", [1, np.nan, 3]),
        (b'a\n1\n""\n', [1, np.nan]),
        (workbook(sheet=[["a", "b"], [1, 0], [], [2, 0]]), [1, np.nan, 2]),
    ],
)
def test_each_row_sent_to_a_model_is_read(content, first):
    inputs = INPUTS[:1] if content.startswith(b"a\n") else INPUTS[:2]
    np.testing.assert_array_equal(read_cells(content, inputs).values[:, 0], first)


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("summary_rows", TOTAL),
        ("empty_rows", [""] * 4),
        ("repeated_header", HEADER),
        ("remark_rows", ["Source: the lab", "", "", ""]),
        ("remark_rows", ["Source: the lab"]),
    ],
)
def test_each_row_that_is_left_out_can_be_kept(code, extra):
    text = lines([HEADER, *ROWS, extra])
    assert (len(read(text)), found(read(text), code)["rows"]) == (12, [12])
    assert len(read(text, undo=[code])) == 13
