"""Name the formats that fewdim does not read, so that a refusal can say what to do."""

import re
from pathlib import PurePosixPath

from fewdim.errors import InputError

_SAVE = "Save the table as CSV or as an Excel workbook"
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
    "a MATLAB 7.3 file": rb"MATLAB 7\.3 MAT-file",
    "a Python pickle": rb"\x80[\x02-\x05][\x95(\]}c]",
    "an R data file": rb"RD[XA]\d\n|X\n\x00\x00\x00",
    "an SPSS file": rb"\$FL[23]",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}",
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\x00-\x1f]",
    "a LabVIEW TDMS file": rb"TDSm",
    "a Thermo OMNIC spectrum": rb"Spectral (Data|Exte) File\s*\x00",
    "a PerkinElmer spectrum": rb"PEPE[23]D|PEPEDataSet",
    "a Renishaw WiRE spectrum": rb"WDF1\x00",
    "a WITec spectrum": rb"WIT_(PRCT|DATA|PR06|DA06)",
    "an Agilent Cary spectrum": rb"\x11Varian UV-VIS",
    "an Avantes spectrum": rb"AVS8\d",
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
    "OOISignatures.xml": "an Ocean Optics spectrum",
}
# Makers' binary formats with no signature of their own, by how their files' names end.
_ENDINGS = {
    ".asd": "an ASD spectrum",
    ".cal": "a FOSS WinISI spectrum",
    ".nir": "a FOSS WinISI spectrum",
    ".jws": "a JASCO spectrum",
    ".l6s": "a Horiba LabSpec spectrum",
    ".ngs": "a Horiba LabSpec spectrum",
    ".sp": "a PerkinElmer spectrum",
    ".spa": "a Thermo OMNIC spectrum",
    ".spg": "a Thermo OMNIC spectrum",
    ".spc": "a maker's own kind of .spc spectrum",
    ".spe": "a Princeton Instruments spectrum",
}
# By the end of a format's name.
_REMEDIES = {
    "archive": "Unpack it, or pack it with gzip or zip",
    "spectrum": "Export it as JCAMP-DX, Galactic SPC or two columns of text",
    "7.3 file": "Save it with the option -v7",
}
# A zip file ends with the names of its parts.
_ZIP_DIRECTORY_BYTES = 2**16
_OLE_PARTS = {"WordDocument": "a Word document", "PowerPoint Document": "a PowerPoint presentation"}


def refuse_if_known(data: bytes, file_name: str = "") -> None:
    # UTF-16 has zeros too, but never several in a row.
    ending = PurePosixPath(file_name).suffix.lower() if bytes(3) in data[:4096] else ""
    if name := _name_of(data) or _ENDINGS.get(ending):
        remedy = next((text for end, text in _REMEDIES.items() if name.endswith(end)), _SAVE)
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
