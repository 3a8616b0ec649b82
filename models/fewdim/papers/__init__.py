"""The experiments of the two papers that fewdim's methods come from. `reproduce` runs them."""

from enum import StrEnum


class Part(StrEnum):
    EXPERIMENT_1 = "experiment-1"
    EXPERIMENT_2 = "experiment-2"
    TABLE_2 = "table-2"
