"""Runs the experiments for which there is data."""

from collections.abc import Collection
from pathlib import Path

from fewdim.errors import InputError
from fewdim.papers import Part, files, ica_rbf, pca_networks
from fewdim.papers.study import Progress, Study


def reproduce(
    data: Path | None, out: Path, parts: Collection[Part], runs: int, progress: Progress
) -> str:
    """Writes tables and figures to `out`, and returns the report that it saves there."""
    wanted = {"Exchange rates": files.FOREX} if Part.EXPERIMENT_2 in parts else {}
    wanted |= files.CLASSIFIED if Part.TABLE_2 in parts else {}
    # All files are read first, so that a bad one stops the command before the long work.
    found = {name: source.read(data) for name, source in wanted.items()}
    absent = [
        f"- {name}: `{source.file}`, published at {source.home}"
        for name, source in wanted.items()
        if found[name] is None
    ]
    advice = "\n".join(["Put these files in a folder, and name it with `--data`:", "", *absent])
    if set(parts) == {Part.EXPERIMENT_2} and absent:
        raise InputError(f"Experiment 2 needs its data. {advice}")
    if "Iris" in found and found["Iris"] is None:
        found["Iris"] = files.bundled_iris()
        advice += "\n\nIris ran on scikit-learn's copy, which differs from that file in 3 cells."
    frames = {name: frame for name, frame in found.items() if frame is not None}

    out.mkdir(parents=True, exist_ok=True)
    study = Study(out, runs, progress)
    if Part.EXPERIMENT_1 in parts:
        ica_rbf.mixtures_experiment(study)
    if (rates := frames.pop("Exchange rates", None)) is not None:
        ica_rbf.forex_experiment(study, rates)
    if frames:
        pca_networks.table_experiment(study, frames)
    heading = [
        "# The papers' experiments",
        f"Runs for each figure: {runs}. After ± stands their standard deviation.",
    ]
    ending = ["## Data not found", advice] if absent else []
    report = "\n\n".join([*heading, *study.markdown, *ending]) + "\n"
    (out / "results.md").write_text(report, encoding="utf-8")
    return report
