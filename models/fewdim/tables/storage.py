"""A table as one Parquet file.

Its footer holds the columns' rules and the findings. The uploaded file lies before the first row
group, where Parquet leaves room for other bytes, so that both are stored and deleted as one.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.errors import InputError
from fewdim.findings import from_notes
from fewdim.tables.options import ReadOptions

FORMAT = 2
_METADATA_KEY = b"fewdim"
_CELLS_PER_ROW_GROUP = 4_000_000


@dataclass(frozen=True)
class Original:
    """A file as it was uploaded, and the options that were given with it."""

    content: bytes = field(repr=False)
    options: ReadOptions
    # A spectrum is called after its file.
    name: str = ""


def write_file(
    path: Path | str,
    data: pa.Table,
    about: dict[str, Any],
    labels: list[str],
    original: Original | None,
) -> None:
    """`about` goes into the footer. `labels` names the columns in which values repeat."""
    about = {"format": FORMAT, **about}
    texts = {field.name: "snappy" for field in data.schema if field.type == pa.string()}
    # Compressing measurements, or listing their values, takes long and saves little.
    with (
        pa.OSFile(str(path), "wb") as file,
        pq.ParquetWriter(
            file,
            data.schema,
            use_dictionary=labels,
            compression=texts or "none",
            write_statistics=False,
            store_schema=False,
        ) as writer,
    ):
        if original:
            options = original.options.model_dump(exclude_defaults=True)
            about["original"] = {
                "start": file.tell(),
                "size": len(original.content),
                "options": options,
                "name": original.name,
            }
            file.write(original.content)
        writer.write_table(data, max(1000, _CELLS_PER_ROW_GROUP // data.num_columns))
        writer.add_key_value_metadata({_METADATA_KEY: json.dumps(about)})


def read_footer(file: pq.ParquetFile) -> dict[str, Any]:
    """What `write_file` was given as `about`, in the newest format."""
    about: dict[str, Any] = json.loads((file.metadata.metadata or {}).get(_METADATA_KEY, "{}"))
    if about.get("format") == 1:
        return about | {"findings": from_notes(about["notes"])}
    if about.get("format") != FORMAT:
        raise InputError("This is not a data set that this version of fewdim has stored.")
    return about


def read_original(path: Path | str) -> Original | None:
    """None for a table of format 1, or one that was made from no file."""
    with pq.ParquetFile(path) as parquet:
        place = read_footer(parquet).get("original")
    if place is None:
        return None
    with Path(path).open("rb") as file:
        file.seek(place["start"])
        return Original(file.read(place["size"]), ReadOptions(**place["options"]), place["name"])
