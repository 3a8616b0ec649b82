"""Name the formats that fewdim does not read, so that a refusal can say what to do."""

import re

from fewdim.errors import InputError

_SAVE = "Save the table as CSV or as an Excel workbook"
_UNPACK = "Unpack it, or pack it with gzip or zip"
# How the files of each format begin.
_SIGNATURES = {
    "a PDF document": rb"\s*%PDF-",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*+(<\?xml|<!doctype|<html|<table)",
    "an RTF document": rb"\{\\rtf",
    "a workbook of Excel 4 or older": rb"\x09[\x00\x02\x04][\x04\x06]\x00",
    "a Lotus 1-2-3 worksheet": rb"\x00\x00[\x02\x1a]\x00[\x00-\x06][\x04\x10]",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
    "a GIF image": rb"GIF8[79]a",
    "a TIFF image": rb"II\*\x00|MM\x00\*",
    "an SQLite database": rb"SQLite format 3",
    "an Access database": rb"\x00\x01\x00\x00Standard (Jet|ACE)",
    "a dBase table": rb"(?s)[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{3}\x00",
    "an HDF5 file": rb"\x89HDF",
    "a netCDF file": rb"CDF[\x01\x02\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05][\x95(\]}c]",
    "an R data file": rb"RD[XA]\d\n|X\n\x00\x00\x00",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\x00-\x1f]",
    "a LabVIEW TDMS file": rb"TDSm",
    "a Bruker OPUS file": rb"\n\n\xfe\xfe",
    "a JCAMP-DX file": rb"(?i)\s*##TITLE\s*=",
    "an SPC file": rb"(?s).[KLM][\x00-\x08\x0b\x0e]",
    "a program": rb"\x7fELF|MZ\x90\x00",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
}
# Documents that are packed as workbooks are, by a part that only they have.
_ZIP_PARTS = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "a document of Apple's Numbers or Pages",
}
# A zip file ends with the names of its parts.
_ZIP_DIRECTORY_BYTES = 2**16
_OLE_PARTS = {"WordDocument": "a Word document", "PowerPoint Document": "a PowerPoint presentation"}


def refuse_if_known(data: bytes) -> None:
    if name := _name_of(data):
        remedy = _UNPACK if name.endswith("archive") else _SAVE
        raise InputError(f"The file is {name}, which fewdim does not read. {remedy}.")


def unknown_binary(data: bytes) -> InputError:
    return InputError(
        f"The file is binary, in a format that fewdim does not know; it starts with {data[:8]!r}. "
        f"{_SAVE}."
    )


def _name_of(data: bytes) -> str | None:
    if data.startswith(b"PK\x03\x04"):
        if b"application/vnd.oasis.opendocument.text" in data[:100]:
            return "an OpenDocument text"
        directory = data[-_ZIP_DIRECTORY_BYTES:]
        return next((name for part, name in _ZIP_PARTS.items() if part.encode() in directory), None)
    if data.startswith(b"\xd0\xcf\x11\xe0") and "Workbook".encode("utf-16-le") not in data:
        return next((n for part, n in _OLE_PARTS.items() if part.encode("utf-16-le") in data), None)
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data)), None)
