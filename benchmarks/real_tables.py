"""Real tables, narrow and wide, whose default models the serving benchmark times."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fewdim.tables.reader import read_table

MAX_TRAINING_ROWS = 3000
# The file below the data folder, the target, and a pattern for the columns that are no inputs.
TABLES = {
    "turbine": ("field/gt_2011.csv", "NOX", "CO"),
    "bank": ("field/bank-additional.csv", "y", "duration"),
    "plant-faults": ("plant/tep_faults.parquet", "fault", ""),
    "tecator": ("field/tecator.arff", "fat", "principal.*|moisture|protein"),
    "purees": ("wide/purees.parquet", "label", "set"),
    "retention": ("wide/retention.parquet", "index", "set"),
    "corn": ("wide/corn_m5.parquet", "oil", "set|moisture|protein|starch"),
    "colon": ("wide/colon.parquet", "label", "set"),
    "prostate": ("wide/prostate.parquet", "label", "set"),
}


class RealTable(NamedTuple):
    name: str
    train: pd.DataFrame  # with the target as `y`
    new: pd.DataFrame  # 1,000 rows that were not trained on; a short table's recur


def real_tables(data: Path) -> Iterator[RealTable]:
    for name, (file, target, unused) in TABLES.items():
        table = read_table(data / file).to_arrow().to_pandas().rename(columns={target: "y"})
        table = table.loc[:, ~table.columns.str.fullmatch(unused)].sample(frac=1, random_state=0)
        count = min(MAX_TRAINING_ROWS, len(table) * 3 // 4)
        new = table[count:].drop(columns="y").sample(1000, replace=True, random_state=0)
        yield RealTable(name, table[:count], new.reset_index(drop=True))
