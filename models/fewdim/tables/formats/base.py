"""What the reader needs to know about a file format."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.options import Format


@dataclass(frozen=True)
class FileFormat:
    # What the option `format` calls it.
    name: Format
    # A regular expression for how its files begin.
    signature: bytes
    parse: Callable[[bytes, ReadRequest], Grid]
    # A text format is recognised and parsed as UTF-8, whatever the file's encoding.
    is_text: bool = False
    # Whether `parse` follows the option `transpose` by itself.
    transposes: bool = False

    def recognises(self, data: bytes) -> bool:
        return re.match(self.signature, data) is not None
