"""Arrow streams in and out."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import pyarrow as pa
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.schema.arrow import full_size
from fewdim.tables.options import Limits


def decode(content: bytes, limits: Limits, check_count: Callable[[int], None]) -> pa.Table:
    batches, count, size = [], 0, 0
    try:
        stream = pa.ipc.open_stream(content)
        for batch in stream:
            count += batch.num_rows
            check_count(count)
            batch.validate(full=True)
            # Going through thousands of columns takes long, and only a dictionary needs it.
            if stream.stats.num_dictionary_batches:
                size += sum(map(full_size, batch.columns))
            else:
                size += batch.get_total_buffer_size()
            limits.check_bytes(size, "The body, once unpacked,")
            batches.append(batch)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"The body is not a whole Arrow stream: {error}.") from None
    return pa.Table.from_batches(batches, stream.schema)


def encode(columns: Mapping[str, NDArray[Any]], facts: Mapping[str, object]) -> bytes:
    """The facts go into the metadata, each as JSON."""
    metadata = {name: msgspec.json.encode(value) for name, value in facts.items()}
    arrays = list(map(_array, columns.values()))
    batch = pa.RecordBatch.from_arrays(arrays, list(columns), metadata=metadata)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _array(values: NDArray[Any]) -> pa.Array:
    if values.ndim > 1:
        inner = _array(values.reshape(len(values) * values.shape[1], *values.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(inner, values.shape[1])
    # NaN marks a row that lacks history, which JSON gives as null.
    return pa.array(values, from_pandas=True)
