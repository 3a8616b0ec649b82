"""A model's report as one HTML file, which needs no server and runs no script."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from markupsafe import Markup

from fewdim.arrays import Plain
from fewdim.evaluation.labelled import check_is_training_table
from fewdim.html.environment import BASE_CSS, environment
from fewdim.plots.kinds import KINDS, available
from fewdim.plots.render import model_plot
from fewdim.runtime.predictor import Predictor
from fewdim.tables.options import ReadOptions
from fewdim.tables.reader import as_table, read_table


@dataclass(frozen=True)
class Source:
    """The table that a model was fitted on, or one that this was derived from."""

    name: str | None
    rows: int
    columns: int
    sha256: str | None = None  # of the file as it was given
    settings: Plain | None = None  # how it was read or derived
    # What a server knows besides.
    id: str | None = None
    created: datetime | None = None
    parents: Sequence[str] = ()


def report_html(
    model: Predictor, data: Any = None, *, name: str = "Model", options: ReadOptions | None = None
) -> str:
    """`data` is the training table, as a path, a file's bytes or a DataFrame. It is checked."""
    sources = [] if data is None else [_source(model, data, options or ReadOptions())]
    return render(model, name, sources, {})


def render(model: Predictor, name: str, sources: Sequence[Source], request: Plain) -> str:
    """`request` has the fields that a service adds to the model's own spec."""
    description, metrics, record = model.description, model.metrics, model.model.training_rows
    # A picture in an img element is inert, whatever the columns' names hold.
    plots = {
        KINDS[kind].title: b64encode(model_plot(model, kind, "svg")).decode()
        for kind in available(dict(description), dict(metrics))
        if not KINDS[kind].needs_table
    }
    template = environment().get_template("reviewer.html")
    return template.render(
        name=name,
        model={**description, "spec": request | description["spec"]},
        metrics=metrics,
        sources=sources,
        rows_checksum=record and sha256(record.fingerprints.astype("<u8").tobytes()).hexdigest(),
        plots=plots,
        written=datetime.now(UTC),
        css=Markup(BASE_CSS),
    )


def _source(model: Predictor, data: Any, options: ReadOptions) -> Source:
    name = Path(data).name if isinstance(data, str | PathLike) else None
    data = Path(data).read_bytes() if name else data
    is_file = isinstance(data, bytes)
    table = read_table(data, options, name=name) if is_file else as_table(data)
    check_is_training_table(model, table.cells(model.labelled.columns))
    checksum = sha256(data).hexdigest() if is_file else None
    settings = options.model_dump(exclude_defaults=True)
    return Source(name, len(table), len(table.columns), checksum, settings)
