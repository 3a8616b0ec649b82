import io
import json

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


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
