"""The model file: a joblib dump of built-in types alone, followed by the dump's SHA-256.

It names no class, so it outlives refactors, and it is read by an unpickler that refuses every
global, so it cannot run code. A file of format 1 has no checksum.
"""

import io
import json
from dataclasses import replace
from hashlib import sha256

from fewdim.errors import ModelFileError
from fewdim.runtime.model import Model
from fewdim.runtime.stored_parts import from_plain, to_plain, unpickle
from fewdim.runtime.upgrade import upgrade_description, upgrade_metrics

FORMAT = 2
CHECKSUM_MARK = b"\nsha256:"
TRAILER_BYTES = len(CHECKSUM_MARK) + sha256().digest_size
DAMAGED = "This is not a whole fewdim model file: it is damaged or cut short. Download it again."


def write_model(model: Model) -> bytes:
    import joblib  # Serving only reads, and stays lighter without it.

    file = io.BytesIO()
    joblib.dump({"format": FORMAT, "model": to_plain(model)}, file, protocol=4)
    return file.getvalue() + _trailer(file.getbuffer())


def read_model(data: bytes) -> Model:
    has_checksum = data[-TRAILER_BYTES:].startswith(CHECKSUM_MARK)
    if has_checksum and not data.endswith(_trailer(memoryview(data)[:-TRAILER_BYTES])):
        raise ModelFileError(DAMAGED)
    try:
        stored = unpickle(data)
        number = stored["format"]
        if number > FORMAT:
            raise ModelFileError(f"The model file has format {number}. Upgrade fewdim to read it.")
        model = from_plain(stored["model"])
        if not isinstance(model, Model) or has_checksum != (number > 1):
            raise ModelFileError(DAMAGED)
        return _upgraded(model) if number == 1 else model
    except ModelFileError:
        raise
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise ModelFileError(DAMAGED) from error


def _trailer(dump: memoryview) -> bytes:
    return CHECKSUM_MARK + sha256(dump).digest()


def _upgraded(model: Model) -> Model:
    return replace(
        model,
        description=json.dumps(upgrade_description(json.loads(model.description))),
        metrics=json.dumps(upgrade_metrics(json.loads(model.metrics))),
    )
