"""What a user sent is kept, and a scoring reads a file as a prediction does."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.tables.options import ReadOptions
from fewdim.tables.reader import read_cells, read_frame, read_new_rows, read_table
from fewdim.tables.scoring import check_columns, score_file, write_csv
from fewdim.tables.storage import read_original
from fewdim.tables.table import Table
from tests.tables.helpers import cells, lines, read, readings

LINEAR = {"reducer": {"type": "none"}, "network": {"type": "linear"}}


@pytest.fixture(scope="module")
def model():
    frame = pd.DataFrame(readings(30, 2, 0, 3), columns=["a", "b"])
    return fewdim.fit(frame.assign(y=frame["a"] - frame["b"]), target="y", **LINEAR)


@pytest.fixture
def score(tmp_path):
    """Upload a file and score it. Returns the result, and the columns of its CSV as text."""

    def run(model, content, keep=()):
        read(content).save(stored := tmp_path / "rows")
        check_columns(model, stored, keep)
        result = score_file(model, stored, tmp_path / "scores", keep=keep)
        write_csv(tmp_path / "scores", tmp_path / "scores.csv")
        with (tmp_path / "scores.csv").open(newline="", encoding="utf-8") as file:
            return result, {name: rest for name, *rest in zip(*csv.reader(file), strict=True)}

    return run


def test_a_saved_table_holds_its_file_and_options(tmp_path):
    content, options = b"a;b\n1,5;-1\n2,5;3\nTotal;2\n", ReadOptions(missing=["b:-1"])
    table = read_table(content, options)
    table.save(tmp_path / "rows")
    original = read_original(tmp_path / "rows")
    assert (original.content, original.options) == (content, options)
    assert cells(Table.load(tmp_path / "rows")) == cells(table) == {"a": [1.5, 2.5], "b": [None, 3]}
    read_frame(pd.DataFrame({"a": [1]})).save(tmp_path / "frame")
    assert read_original(tmp_path / "frame") is None


@pytest.mark.parametrize(
    "sent",
    [
        ["2024.1", "2024.10", "1E1", "+4917"],
        ["1.0", "1.1", "1.2", "2.0"],
        ["5.30", "5.31", "", "NA"],
        ["7", "-0", "1,000", "12%"],
        ["2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00", "2024-03-31T01:30Z", ""],
        ["31/01/2024", "01/02/2024", "02/02/2024", "soon"],
        ["TRUE", "False", "true", "false"],
        ["1234567890123456789", "1234567890123456790", "3", "-999"],
    ],
)
def test_kept_columns_come_back_as_they_were_sent(model, score, sent):
    text = lines([("a", "b", "kept"), *((n + 0.5, 1, cell) for n, cell in enumerate(sent))], "\t")
    assert score(model, text, ["kept"])[1]["kept"] == sent


def test_kept_numbers_and_typed_columns_keep_their_type(model, score, tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5], "b": [1, 2], "y": [5.0, 5.25]})
    score(model, frame.to_csv(index=False), ["b", "y"])
    assert (
        pq.read_table(tmp_path / "scores", columns=["b", "y"]).to_pandas().equals(frame[["b", "y"]])
    )
    frame["at"] = pd.to_datetime(["2024-01-01", "2024-07-01"]).tz_localize("Europe/Paris")
    score(model, frame.to_parquet(), ["at"])
    assert pd.read_parquet(tmp_path / "scores")["at"].equals(frame["at"])


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a,b\n1,0\n,\n2,0\n3,0\n", 4),
        ("A,B\n1,0\n2,1\n", 2),
        ("1,0\n2,1\n", 2),
        ("a,b\n1,1\n2,2\n1,3\n2,1\n6,7\n", 5),
        ("id,a,b\nx,1,1\ny,2,2\nz,3,1\nTotal,6,4\n", 3),
        ("a,b\n<1,0\n2,>2\n", 2),
    ],
)
def test_a_scoring_gives_the_answers_and_warnings_of_a_prediction(model, score, text, rows):
    expected = model.predict(read_cells(text.encode(), model.inputs))
    result, columns = score(model, text)
    assert result["rows"] == len(expected["predictions"]) == rows
    np.testing.assert_allclose(np.array(columns["prediction"], float), expected["predictions"])
    assert result["warnings"] == [w for w in expected["warnings"] if w["code"] != "unusual_row"]


def test_a_scoring_refuses_the_word_that_a_prediction_refuses(model, score):
    text = lines([("a", "b"), *readings(20, 2).tolist(), ("oops", 1)])
    for answer in (lambda: read_cells(text.encode(), model.inputs), lambda: score(model, text)):
        with pytest.raises(InputError, match="Row 20, column 'a': 'oops' is not a number"):
            answer()


IDS = [
    lambda n: f"2024.{n + 1}",
    lambda n: f"{n}E1",
    lambda n: f"+49{n}",
    lambda n: f"{n:05}",
    lambda n: str(10**18 + n),
    lambda n: f"{'aA'[n % 2]}{n // 2}",
    lambda n: f"2024-03-{n % 28 + 1:02}T{n // 28:02}:00+02:00",
]
LABELS = [
    ["1.1", "1.10", "2.1"],
    ["aa", "Aa", "AA"],
    ["EU", "NA", "Asia"],
    ["Good", "Average", "Total"],
    ["01", "1", "001"],
    [str(10**18 + n) for n in range(3)],
    ["a, b", 'the "c"', "é;ü"],
]


def in_a_dialect(rows, rng):
    text, separator = io.StringIO(newline=""), rng.choice(",;\t|")
    mark = rng.choice(".,") if separator == ";" else "."
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(
        text, delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"])
    )
    writer.writerows(rng.choice([[], [["Export of the lab"], []]]))
    writer.writerows(
        [str(c).replace(".", mark) if type(c) is float else c for c in r] for r in rows
    )
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(21))
def test_ids_and_labels_survive_upload_fit_and_scoring_and_each_row_is_answered(score, seed):
    rng = random.Random(seed)
    make_id, labels = IDS[seed % len(IDS)], rng.choice(LABELS)
    names = rng.sample(["ref", "a", "b", "label"], 4)

    def row(n):
        a, b = round(10 * (n % 3) + rng.random(), 2), round(rng.random(), 2)
        return {"ref": make_id(n), "a": a, "b": b, "label": labels[n % 3]}

    def file_of(rows):
        return in_a_dialect([names, *([row.get(name, "") for name in names] for row in rows)], rng)

    table = read(file_of(map(row, range(45))))
    model = fewdim.fit(table, target="label", features=["a", "b"], **LINEAR)
    sent = list(map(row, range(rng.randint(1, 40))))
    sent.insert(rng.randint(0, len(sent)), {})
    _, scores = score(model, content := file_of(sent), ["ref", "label"])
    for name in ("ref", "label"):
        assert scores[name] == [row.get(name, "") for row in sent]
    answered = zip(scores["prediction"], sent, strict=True)
    assert [answer for answer, row in answered if row] == [row["label"] for row in sent if row]
    assert len(read_cells(content, model.inputs, can_warn=False).values) == len(sent)


def test_labels_and_kept_columns_stay_text_beside_columns_that_are_parsed_as_numbers():
    lots = [f"{n}.1{zero}" for n in range(5) for zero in ("", "0")]
    columns = [Column("a", "number"), Column("b", "number"), Column("lot", "category", tuple(lots))]
    rows = [f"{n},{n}.25,{n}.50,{lot},{lot}" for n, lot in enumerate(lots)]
    new = read_new_rows("\n".join(["n,a,B,lot,code", *rows]).encode(), columns, keep=["b", "code"])
    assert new.data["a"].type == "double"
    assert new.data["B"].to_pylist() == [f"{n}.50" for n in range(10)]
    assert new.kept["code"].to_pylist() == lots
    assert new.cells().values.tolist() == [[n + 0.25, n + 0.5, n] for n in range(10)]
