"""Type a column of labels: a boolean, a category, or text in which little repeats."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace

import pyarrow as pa

from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding
from fewdim.schema.cell import BLANKS, BOOLEANS, listed, normalise_label, to_text
from fewdim.schema.columns import Column, Label

MAX_CATEGORIES = 100_000
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile(r"[A-Z]{2,5}")


def type_labels(
    column: Column, array: pa.ChunkedArray, findings: list[Finding], forced: bool, quoted: bool
) -> Column:
    """`column` with its categories, or as text unless its type is `forced`."""
    counts = array.drop_null().value_counts()
    if len(counts) > MAX_CATEGORIES:
        if forced:
            raise LimitError(
                f"Column {column.name!r} has more than the limit of {MAX_CATEGORIES:,} categories."
            )
        return replace(column, type="text")
    spellings = _spellings(counts, BLANKS.union(column.markers))
    rows = sum(found.total() for found in spellings.values())
    if not forced and (len(spellings) > max(20, rows / 2) or len(spellings) == rows >= 10):
        return replace(column, type="text")
    if _na_is_missing(spellings):
        del spellings["na"]
        column = replace(column, markers=(*column.markers, "na"))
        findings.append(
            finding(
                "na_as_missing",
                f"In {column.name!r}, NA is read as missing.",
                columns=[column.name],
            )
        )
    labels = [spellings[key].most_common(1)[0][0] for key in sorted(spellings)]
    if spellings and spellings.keys() <= BOOLEANS.keys():
        both: dict[str, Label] = {key: key if quoted else value for key, value in BOOLEANS.items()}
        both |= {normalise_label(label): label for label in labels if quoted}
        return replace(column, type="boolean", categories=tuple(both.values()))
    if column.type == "boolean" and len(labels) > 2:
        raise InputError(f"Column {column.name!r} is no boolean: it holds {listed(labels)}.")
    if merged := [label for label in labels if len(spellings[normalise_label(label)]) > 1]:
        message = f"In {column.name!r}, other spellings of {listed(merged)} count as the same."
        findings.append(finding("labels_merged", message, columns=[column.name]))
    if alike := [key for key in spellings if key[-1] in ".,;" and key[:-1] in spellings]:
        message = f"In {column.name!r}, {listed(alike)} may be a typo; it counts as a category."
        findings.append(finding("possible_typo", message, columns=[column.name]))
    if not quoted and all(_WHOLE.fullmatch(to_text(label)) for label in labels):
        labels = [int(label) for label in labels]
    if not any(isinstance(label, str) for label in labels):
        labels.sort()
    return replace(column, categories=tuple(labels))


def _spellings(counts: pa.StructArray, missing: frozenset[str]) -> dict[str, Counter[Label]]:
    """How often each spelling of each label occurs."""
    spellings: dict[str, Counter[Label]] = {}
    for value, count in zip(*(field.to_pylist() for field in counts.flatten()), strict=True):
        if (key := normalise_label(value)) not in missing:
            if not isinstance(value, int | float) or value in (float("inf"), float("-inf")):
                value = unicodedata.normalize("NFC", to_text(value)).strip()
            spellings.setdefault(key, Counter())[value] += count
    return spellings


def _na_is_missing(spellings: dict[str, Counter[Label]]) -> bool:
    """NA is how R writes a missing label, but among codes such as US and DE it is one of them."""
    if set(spellings.get("na", ())) != {"NA"}:
        return False
    others = [key for key in spellings if key != "na"]
    codes = [key for key in others if any(_CODE.fullmatch(str(text)) for text in spellings[key])]
    return 2 * len(set(codes) - {*BOOLEANS, "yes"}) <= len(others) or set(others) == {"yes", "no"}
