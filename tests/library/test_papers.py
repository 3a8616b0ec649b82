import csv

import numpy as np
import pytest
from typer.testing import CliRunner

from fewdim.papers import files, ica_rbf, pca_networks
from fewdim_service.cli import app


def reproduce(*arguments):
    return CliRunner().invoke(app, ["reproduce", "--runs", "1", *map(str, arguments)])


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.slow
def test_without_files_it_runs_what_it_can_and_says_where_the_rest_is(tmp_path):
    result = reproduce("--out", tmp_path)
    assert result.exit_code == 0, result.output
    for source in (files.FOREX, *files.CLASSIFIED.values()):
        assert f"`{source.file}`, published at {source.home}" in result.stdout
    assert result.stdout.strip() == (tmp_path / "results.md").read_text(encoding="utf-8").strip()

    rows = {(row["Settings"], row["Network"]): row for row in table(tmp_path / "experiment-1.csv")}
    errors = {case: float(row["MSE, 20,000 fresh rows"]) for case, row in rows.items()}
    assert errors["paper preset", "ICA-RBF"] < errors["paper preset", "PCA-RBF"] / 2
    assert 0.9 * ica_rbf.NOISE_VARIANCE < errors["defaults", "ICA-RBF"] < 0.0013
    assert float(rows["paper preset", "ICA-RBF"]["Match to the sources"]) > 0.99
    # The curve ends where the scored network stands, in the same units.
    for row in table(tmp_path / "experiment-1-epochs.csv"):
        scored = float(rows["paper preset", row["Network"]]["MSE, 100 test rows"])
        assert float(list(row.values())[-1]) == pytest.approx(scored, abs=1e-4)

    iris = table(tmp_path / "table-2.csv")
    assert [row["Searched"] for row in iris] == ["28", "18", "10", "4"]
    assert float(iris[0]["BPNN, paper preset"]) > 85
    assert (tmp_path / "searching-dimension.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_the_exchange_rates_are_read_in_their_published_layout(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["OBS\t" + "\t".join("ABCDEFGH")]
    for day, rates in enumerate(rng.uniform(1, 2, (files.FOREX.rows, 6))):
        cells = [*rates, 100 * rates[0], rates[1]] if day % 10 == 0 else [""] * 8
        lines.append("\t".join(["12/31/1979", *map(str, cells)]))
    (tmp_path / "forex.dat").write_text("\n".join(lines))
    result = reproduce("--data", tmp_path, "--out", tmp_path, "--part", "experiment-2")
    assert result.exit_code == 0, result.output
    errors = {row["Target"]: float(row["RBF"]) for row in table(tmp_path / "experiment-2.csv")}
    assert errors["Swiss franc"] < 1e-3
    assert not (tmp_path / "experiment-1.csv").exists()


def test_the_id_is_left_out_and_gaps_add_no_column(tmp_path):
    source = files.CLASSIFIED["Breast cancer"]
    rows = [f"{1000 + k},{'?' if k % 9 else 7},{'3,' * 8}{2 + k % 2 * 2}" for k in range(699)]
    (tmp_path / source.file).write_text("\n".join(rows))
    read = pca_networks.as_in_the_paper(source.read(tmp_path))
    values = read.cells(read.columns).values
    assert values.tolist()[:2] == [[7, *[3] * 8, 2], [7, *[3] * 8, 4]]


def test_a_wrong_or_absent_file_stops_the_command_at_once(tmp_path):
    (tmp_path / "glass.data").write_text("1,2,3\n4,5,6\n")
    wrong = reproduce("--data", tmp_path, "--out", tmp_path / "out")
    assert wrong.exit_code == 1
    assert "glass.data has 2 rows of 3 columns" in wrong.output
    (tmp_path / "iris.data").write_text("setosa,5.1,3.5,1.4,0.2\n" * 150)
    assert "Column 1 of" in reproduce("--data", tmp_path, "--out", tmp_path / "out").output
    absent = reproduce("--out", tmp_path / "out", "--part", "experiment-2")
    assert absent.exit_code == 1
    assert files.FOREX.home in absent.output
    assert not (tmp_path / "out").exists()


def test_the_printed_table_has_its_known_means():
    cells = np.concatenate(list(pca_networks.PRINTED.values()))
    assert cells[:, 1:].mean(axis=0).round(1).tolist() == [69.6, 78.4]
