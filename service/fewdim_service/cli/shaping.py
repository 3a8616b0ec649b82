"""Data sets that are made from others: by a command of their own, or on the way to a fit."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewdim.errors import FewdimError, InputError
from fewdim_service.cli import reports
from fewdim_service.cli.options import AsJson, DataName, Read, Url, connect, data_of, read_of
from fewdim_service.cli.printing import remark, show_json

if TYPE_CHECKING:
    from fewdim_service.client import Client, Dataset

commands = typer.Typer()

OtherName = Annotated[str, typer.Argument(metavar="OTHER", help="A file or a data set's id.")]
JoinWith = Annotated[
    str | None, typer.Option("--join", metavar="OTHER", help="Add this table's columns first.")
]
On = Annotated[list[str] | None, typer.Option(help="The key of the join; repeatable.")]
OtherOn = Annotated[list[str] | None, typer.Option(help="The other's key, if its name differs.")]
Within = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="Join by time, to a row no older than this: 10min."),
]
Duplicates = Annotated[
    Literal["agreed", "mean", "first", "last"] | None,
    typer.Option(help="What counts where several values belong in one cell."),
]
PivotNames = Annotated[
    str | None,
    typer.Option("--pivot", metavar="TIME,TAG,VALUE", help="Make a column for each tag first."),
]
Every = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Put the tags on one time grid: 5min.")
]
Hold = Annotated[
    str | None, typer.Option(metavar="DURATION", help="Carry a reading forward this long: 1h.")
]


@commands.command()
def reread(id: str, read: Read = None, url: Url = None, as_json: AsJson = False) -> None:
    """Read a data set's file again, with these options added to its own."""
    with connect(url) as client, making(client) as made:
        made.show(client.datasets.reread(id, **read_of(read)), as_json)


@commands.command()
def append(data: DataName, other: OtherName, url: Url = None, as_json: AsJson = False) -> None:
    """The rows of both."""
    with connect(url) as client, making(client) as made:
        made.show(client.datasets.append(made.stored(data), made.stored(other)), as_json)


@commands.command()
def join(
    data: DataName,
    other: OtherName,
    on: On = None,
    other_on: OtherOn = None,
    within: Within = None,
    duplicates: Duplicates = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Each row, with the columns of its match in the other."""
    steps = Steps(other, on, other_on, within, duplicates)
    with connect(url) as client, making(client) as made:
        made.show(made.shaped(made.stored(data, read), steps), as_json)


@commands.command()
def pivot(
    data: DataName,
    index: Annotated[list[str], typer.Option(help="The time, or another key; repeatable.")],
    columns: Annotated[str, typer.Option(help="The column of tags.")],
    values: Annotated[str, typer.Option(help="The column of readings.")],
    every: Every = None,
    aggregate: Duplicates = None,
    hold: Hold = None,
    keep_bad: Annotated[
        bool, typer.Option("--keep-bad", help="Use readings of Bad quality.")
    ] = False,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """A column for each tag of a long table."""
    with connect(url) as client, making(client) as made:
        long = made.stored(data, read)
        wide = client.datasets.pivot(
            long,
            index,
            columns,
            values,
            every=every,
            aggregate=aggregate,
            hold=hold,
            keep_bad=keep_bad,
        )
        made.show(wide, as_json)


@dataclass(frozen=True)
class Steps:
    """The options that ask for a join, and for a pivot before it."""

    join: str | None
    on: list[str] | None
    other_on: list[str] | None
    within: str | None
    duplicates: Duplicates
    pivot: str | None = None
    every: str | None = None
    hold: str | None = None

    def __post_init__(self) -> None:
        if self.join and not self.on:
            raise typer.BadParameter("Name the key, as in --on sample.", param_hint="--on")
        if not self.join and (self.on or self.other_on or self.within or self.duplicates):
            raise typer.BadParameter("Name the table to join.", param_hint="--join")
        if (self.pivot or self.every or self.hold) and (self.pivot or "").count(",") != 2:
            raise typer.BadParameter("Name three columns: time,tag,value.", param_hint="--pivot")


@dataclass
class Making:
    """Uploads and derives the data sets of one command."""

    client: Client
    made: list[Dataset] = field(default_factory=list)
    # The names of the columns that a join has added.
    joined: list[str] = field(default_factory=list)

    def stored(self, name: str, read: list[str] | None = None) -> Dataset:
        from fewdim_service.client import Dataset

        source, options = data_of(self.client, name), read_of(read)
        if not isinstance(source, Dataset):
            return self._keep(self.client.datasets.upload(source, options))
        return self._keep(self.client.datasets.reread(source, **options)) if options else source

    def shaped(self, dataset: Dataset, steps: Steps) -> Dataset:
        datasets = self.client.datasets
        if steps.pivot:
            time, tag, value = map(str.strip, steps.pivot.split(","))
            wide = datasets.pivot(dataset, time, tag, value, every=steps.every, hold=steps.hold)
            dataset = self._keep(wide)
        if steps.join and steps.on:
            width, other = len(dataset.columns), self.stored(steps.join)
            dataset = self._keep(
                datasets.join(
                    dataset,
                    other,
                    steps.on,
                    other_on=steps.other_on,
                    within=steps.within,
                    duplicates=steps.duplicates,
                )
            )
            self.joined = [column.name for column in dataset.columns[width:]]
        return dataset

    def ignore_other_results(self, spec: dict[str, Any]) -> None:
        """A lab's other results will be as unknown as the target when the model predicts."""
        targets = _as_list(spec.get("target"))
        if spec.get("features") or not set(targets).intersection(self.joined):
            return
        named = {*targets, *(spec["lags"] if isinstance(spec.get("lags"), dict) else ())}
        if others := [name for name in self.joined if name not in named]:
            spec["ignore"] = list(dict.fromkeys([*_as_list(spec.get("ignore")), *others]))
            remark(
                f"The columns that came with the target are no inputs: {', '.join(others)}. "
                "To use some, name all inputs with --features."
            )

    def show(self, result: Dataset, as_json: bool) -> None:
        self.remark_on_parents(result)
        (show_json if as_json else reports.dataset)(result.model_dump(exclude_unset=True))

    def remark_on_parents(self, result: Dataset) -> None:
        """What was guessed on the way holds for the result too, but for the advice to pivot."""
        for dataset in self.made:
            for found in dataset.model_dump()["findings"] if dataset is not result else ():
                if found["code"] != "long_table":
                    remark(f"{dataset.name or dataset.id}: {found['message']}")

    def _keep(self, dataset: Dataset) -> Dataset:
        self.made.append(dataset)
        return dataset


@contextmanager
def making(client: Client) -> Iterator[Making]:
    """A command that is refused leaves no data set behind."""
    from fewdim_service.client import ApiError

    made = Making(client)
    try:
        yield made
    except ApiError, InputError, OSError:
        for dataset in made.made:
            with suppress(FewdimError):
                client.datasets.delete(dataset)
        raise


def _as_list(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []
