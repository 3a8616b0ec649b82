"""Find which character separates the cells of delimited text, from its first rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fewdim.schema.cell import kind_of

# For a table of one column: a character that no text holds.
NO_SEPARATOR = "\x1f"
# In a tie the earlier wins, since commas and spaces also occur inside cells.
_SEPARATORS = "\t;|, "
_HEAD_BYTES, _LONGEST_HEAD = 2**16, 2**23
_FEWEST_LINES, _HEAD_ROWS = 12, 400
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_HEAD))


@dataclass
class Head:
    """The first rows as one separator splits them."""

    separator: str
    rows: list[list[str]]
    # The byte at which each row starts, and one more for the end.
    offsets: list[int]

    def __post_init__(self) -> None:
        sizes = Counter[int]()
        for row, start, end in zip(self.rows, self.offsets, self.offsets[1:], strict=False):
            if any(map(str.strip, row)) and not row[0].startswith("# "):
                sizes[len(row)] += end - start
        # A header's long names must not outweigh the rows of a short table.
        counts = Counter(len(row) for row in self.rows if any(map(str.strip, row)))
        common = [width for width in sizes if counts[width] > 1] or list(sizes)[-1:]
        self.width = max(common, key=sizes.__getitem__, default=1)
        self.share = sizes[self.width] / (sizes.total() or 1)


def read_rows(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[list[str]]:
    """Split lines, with no regard to spaces after a separator; " " stands for runs of blanks."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def lines_of(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "ignore", newline="")


def read_head(data: bytes, separator: str | None, header: int | None) -> Head:
    lines = _first_lines(data, header or 0)
    if separator:
        return _split(lines, separator)
    filled = [line.strip() for line in lines if line.strip()]
    text = "".join(filled)
    heads = [_split(lines, separator) for separator in _SEPARATORS if separator in text]
    heads = [head for head in heads if head.width > 1 and _is_plausible(head, filled)]
    if len(heads) > 1 and heads[0].separator == "\t" and heads[-1].separator == " ":
        # Runs of blanks include tabs, so they split the same rows, and some prose as well.
        heads = heads[:-1] if heads[0].width == heads[-1].width and heads[0].share > 0.5 else heads
    return max(heads, key=lambda head: head.share, default=None) or _split(lines, NO_SEPARATOR)


def _first_lines(data: bytes, skipped: int) -> list[str]:
    lines: list[str] = []
    for line in islice(_LINE.finditer(data, 0, _LONGEST_HEAD), skipped + _HEAD_ROWS):
        if not line[0] or (line.start() > _HEAD_BYTES and len(lines) >= skipped + _FEWEST_LINES):
            break
        if line.end() < _LONGEST_HEAD or not lines:
            lines.append(line[0].decode(errors="ignore"))
    return lines


def _split(lines: list[str], separator: str) -> Head:
    rows, offsets, end = [], [0], 0

    def counted() -> Iterator[str]:
        nonlocal end
        for line in lines:
            end += len(line.encode())
            yield line

    for row in read_rows(counted(), separator):
        rows.append(row)
        offsets.append(end)
    return Head(separator, rows, offsets)


def _is_plausible(head: Head, lines: list[str]) -> bool:
    """Whether the separator is more than a character inside the cells of a single column."""
    in_first = head.separator in lines[0]
    if head.separator not in ", ":
        return in_first or head.share > 0.5
    if not in_first and all(kind_of(line) != "word" for line in lines[1:30]):
        return False  # 1,5 or 1 Feb 2024 below a single name
    if head.separator == ",":
        return in_first or head.share > 0.5
    rows = [row for row in head.rows if len(row) == head.width][-10:]
    with_numbers = sum("number" in map(kind_of, row[:20]) for row in rows)
    return (head.share > 0.5 and 2 * with_numbers >= len(rows)) or (
        head.share == 1 and head.width > 2
    )
