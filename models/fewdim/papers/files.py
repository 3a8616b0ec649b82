"""The papers' data, read from the files as their publishers give them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_iris

from fewdim.errors import InputError
from fewdim.tables.options import ReadOptions
from fewdim.tables.reader import read_table

UCI = "https://archive.ics.uci.edu/dataset"


@dataclass(frozen=True)
class Source:
    file: str
    home: str
    rows: int
    layout: str  # a letter for each column: x is an input, y the class, and - is left out

    def read(self, folder: Path | None) -> pd.DataFrame | None:
        """The columns x1, x2, ... and `class`, or None if the file is absent."""
        if folder is None or not (path := folder / self.file).is_file():
            return None
        labelled = "y" in self.layout  # The files with a class have no header.
        try:
            table = read_table(path, ReadOptions(header=0 if labelled else 1))
        except InputError as error:
            raise InputError(f"{path} cannot be read. {error}") from error
        if (len(table), len(table.columns)) != (self.rows, len(self.layout)):
            raise InputError(
                f"{path} has {len(table):,} rows of {len(table.columns)} columns, but the "
                f"published file has {self.rows:,} of {len(self.layout)}. It is at {self.home}"
            )
        for place, (column, letter) in enumerate(zip(table.columns, self.layout, strict=True)):
            if letter == "x" and column.type != "number":
                raise InputError(
                    f"Column {place + 1} of {path} is not all numbers, as it is at {self.home}"
                )
        frame = table.to_arrow().to_pandas()
        inputs = frame.loc[:, [letter == "x" for letter in self.layout]]
        return _named(inputs, frame.iloc[:, self.layout.index("y")] if labelled else None)


def _named(inputs: pd.DataFrame, classes: pd.Series | None) -> pd.DataFrame:
    inputs = inputs.set_axis([f"x{k + 1}" for k in range(inputs.shape[1])], axis=1)
    return inputs if classes is None else inputs.assign(**{"class": classes})


def bundled_iris() -> pd.DataFrame:
    return _named(*load_iris(return_X_y=True, as_frame=True))


FOREX = Source("forex.dat", "https://github.com/FinYang/tsdl (data-raw/data)", 4959, "-" + 8 * "x")
CLASSIFIED = {
    "Breast cancer": Source("breast-cancer-wisconsin.data", f"{UCI}/15", 699, f"-{9 * 'x'}y"),
    "Australian": Source("australian.dat", f"{UCI}/143", 690, f"{14 * 'x'}y"),
    "Soybean": Source("soybean-large.data", f"{UCI}/90", 307, f"y{35 * 'x'}"),
    "Diabetes": Source(
        "pima-indians-diabetes.data", "https://github.com/jbrownlee/Datasets", 768, f"{8 * 'x'}y"
    ),
    "Iris": Source("iris.data", f"{UCI}/53", 150, f"{4 * 'x'}y"),
    "Glass": Source("glass.data", f"{UCI}/42", 214, f"-{9 * 'x'}y"),
}
