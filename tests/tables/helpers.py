import io
import json

import numpy as np
import openpyxl

from fewdim.tables.options import ReadOptions
from fewdim.tables.reader import read_table


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    table = read_table(data, ReadOptions(**options))
    json.dumps(table.describe(), allow_nan=False)
    return table


def cells(table):
    return table.to_arrow().to_pydict()


def types(table):
    return {column.name: column.type for column in table.columns}


def found(table, code):
    """The table's first finding with that code, or None."""
    return next((each for each in table.findings if each["code"] == code), None)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def column(*written, **options):
    """The cells of a tab-separated column as read, and its table."""
    table = read(lines([("x", "n"), *((cell, 1) for cell in written)], "\t"), **options)
    return cells(table)["x"], table


def readings(rows, columns=3, low=20, high=40, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (rows, columns)).round(2)


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for span in merged:
            sheet.merge_cells(span)
    book.save(file := io.BytesIO())
    return file.getvalue()
