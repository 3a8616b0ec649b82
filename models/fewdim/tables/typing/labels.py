"""Type a column of labels: a boolean, a category, or text in which little repeats."""

import re
from collections import Counter
from math import isinf

import pyarrow.compute as pc

from fewdim.errors import InputError, LimitError
from fewdim.schema.cell import BLANKS, BOOLEANS, listed, normalise_label, to_text, trim_label
from fewdim.schema.columns import Label
from fewdim.tables.typing.draft import Draft

MAX_CATEGORIES = 100_000
# A spelling that has at most this share of its label's rows is a slip of the hand. In a code of
# one or two letters, such as mM or Aa, case more often means something.
_STRAY_SHARE, _STRAY_SHARE_OF_CODE = 0.1, 0.01
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")
_CODE = re.compile(r"[A-Z]{2,5}")
# Words that mostly stand for a missing label, but not always: null is also a genotype.
_NO_LABEL = ("na", "n/a", "null", "nan", "?")
_ANSWERS = {*BOOLEANS, "yes", "no", "ok", "pass", "fail"}

# How often each spelling occurs, under the label without its case.
Spellings = dict[str, Counter[Label]]


def type_labels(draft: Draft, writes_na: bool = False) -> None:
    """Give `draft` its categories, or make it text unless its type was declared."""
    spellings = _spellings(draft)
    if spellings is None:
        return draft.set(type="text")
    no_labels = {word: spellings.pop(word) for word in _NO_LABEL if word in spellings}
    if not draft.is_declared and _hardly_repeat(spellings):
        return draft.set(type="text")
    _settle_no_labels(draft, spellings, no_labels, writes_na)
    if spellings and spellings.keys() <= BOOLEANS.keys():
        return _type_booleans(draft, spellings)
    labels = _distinct_labels(draft, spellings)
    if draft.column.type == "boolean" and len(labels) > 2:
        raise InputError(f"Column {draft.name!r} is no boolean: it holds {listed(labels)}.")
    if alike := [key for key in spellings if key[-1] in ".,;" and key[:-1] in spellings]:
        draft.report("possible_typo", f"{listed(alike)} may be a typo; it counts as a category.")
    if not draft.is_quoted and all(_WHOLE.fullmatch(to_text(label)) for label in labels):
        labels = [int(label) for label in labels]
    if not any(isinstance(label, str) for label in labels):
        labels.sort()
    return draft.set(categories=tuple(labels))


def _spellings(draft: Draft) -> Spellings | None:
    """None if there are too many for a category."""
    cells = draft.array.filter(pc.invert(draft.array.is_null(nan_is_null=True)))
    counts = cells[: MAX_CATEGORIES + 1].value_counts()  # enough to know a column of ids
    if len(counts) <= MAX_CATEGORIES < len(cells):
        counts = cells.value_counts()
    if len(counts) > MAX_CATEGORIES:
        if not draft.is_declared:
            return None
        raise LimitError(
            f"Column {draft.name!r} has more than the limit of {MAX_CATEGORIES:,} categories."
        )
    spellings: Spellings = {}
    missing = BLANKS.difference(_NO_LABEL).union(draft.column.markers)
    for value, count in zip(*(field.to_pylist() for field in counts.flatten()), strict=True):
        if (key := normalise_label(value)) not in missing:
            is_number = isinstance(value, int | float) and not isinf(value)
            spellings.setdefault(key, Counter())[value if is_number else trim_label(value)] += count
    return spellings


def _hardly_repeat(spellings: Spellings) -> bool:
    rows = sum(found.total() for found in spellings.values())
    labels = sum(map(len, spellings.values()))
    return labels > max(20, rows / 2) or labels == rows >= 10


def _type_booleans(draft: Draft, spellings: Spellings) -> None:
    """Strings stay strings where the file could have stored true booleans."""
    labels = [
        (spellings[word].most_common(1)[0][0] if word in spellings else word)
        if draft.is_quoted
        else value
        for word, value in BOOLEANS.items()
    ]
    draft.set(type="boolean", categories=tuple(labels))


def _settle_no_labels(draft: Draft, labels: Spellings, words: Spellings, writes_na: bool) -> None:
    """Add to `labels` those of `words` that are labels here, and report the others."""
    missing: list[Label] = []
    for word, found in words.items():
        is_label = not draft.allows("na_as_missing") or set(found) == {"Nan"}  # a name
        if is_label or (word == "na" and _is_na_a_label(draft, labels, found, writes_na)):
            labels[word] = found
            continue
        missing += found
        if word not in BLANKS:
            draft.set(markers=(*draft.column.markers, word))
    if missing:
        draft.report_guess("na_as_missing", f"{listed(missing)} is read as missing.")


def _is_na_a_label(draft: Draft, labels: Spellings, na: Counter[Label], writes_na: bool) -> bool:
    """NA is how R writes a missing label, but it is also North America and Namibia."""
    names = [str(label) for key, found in labels.items() if key not in _ANSWERS for label in found]
    if set(na) != {"NA"} or any(map(_CODE.fullmatch, names)):
        return True
    usual_count = sum(found.total() for found in labels.values()) / max(1, len(labels))
    is_common = bool(names) and not writes_na and na.total() >= max(3, usual_count / 2)
    if is_common:
        advice = f"If it is none, set missing={draft.name}:NA."
        draft.report("na_as_label", f"NA is as common as a label and counts as one. {advice}")
    return is_common


def _distinct_labels(draft: Draft, spellings: Spellings) -> list[Label]:
    """Each spelling, or each label in its commonest one if case means nothing in the column."""
    varied = [found for found in spellings.values() if len(found) > 1]
    shown = listed(label for found in varied for label in found)
    if varied and draft.allows("labels_merged"):
        if _case_is_accidental(spellings, varied):
            draft.report_guess("labels_merged", f"case is ignored, as in {shown}.")
            return [spellings[key].most_common(1)[0][0] for key in sorted(spellings)]
        draft.report("labels_alike", f"labels that differ only in case stay apart: {shown}.")
    return [label for key in sorted(spellings) for label in sorted(spellings[key], key=str)]


def _case_is_accidental(spellings: Spellings, varied: list[Counter[Label]]) -> bool:
    """Whether other spellings are rare slips, or several people typed the same words.

    Neither holds for the genotypes AA, Aa and aa, nor for Co beside CO.
    """
    words = [str(label) for found in varied for label in found]
    are_words = max(map(len, words)) > 2 and all(
        word in (word.lower(), word.upper(), word.title(), word.capitalize()) for word in words
    )
    if all(map(_has_only_strays, varied)):
        return are_words or len(spellings) > 1
    return are_words and len(varied) > max(1, len(spellings) / 2)


def _has_only_strays(found: Counter[Label]) -> bool:
    (label, usual), (_, second) = found.most_common(2)
    share = _STRAY_SHARE if len(str(label)) > 2 else _STRAY_SHARE_OF_CODE
    return second < usual and second <= max(1, share * found.total())
