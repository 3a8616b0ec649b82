"""What the forms call each setting, and messages written for programs put into those words."""

import re

LABELS = {
    # Reading a file.
    "separator": "Separator",
    "decimal": "Decimal mark",
    "header": "Header row",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "transpose": "Samples are in",
    "missing": "Cells that mean missing",
    "day_first": "Day first in dates",
    "sentinels": "Sentinels, like -999",
    "totals": "Totals in the last row",
    "undo": "Guesses to undo",
    "types": "Type",
    "kept": "Corrections so far",
    # Deriving a data set.
    "join": "Table to join",
    "append": "Table to append",
    "on": "Match on",
    "other_on": "Its name in the other table",
    "within": "Latest row within",
    "duplicates": "Of several matches",
    "index": "A row for each",
    "columns": "A column for each",
    "values": "Filled with",
    "every": "Time step",
    "hold": "Hold a reading for",
    "aggregate": "Of several readings",
    "keep_bad": "Use readings of bad quality",
    # Its picture.
    "colour": "Colour by",
    "view": "Show",
    # Fitting.
    "purpose": "Purpose",
    "target": "Column to predict",
    "name": "Model name",
    "effort": "Effort",
    "task": "Task",
    "seed": "Seed",
    "prefer": "Prefer",
    "reducer": "Reducer",
    "reducers": "Reducers",
    "components": "Components",
    "dimensions": "Numbers of components",
    "network": "Network",
    "networks": "Networks",
    "features": "Use only the columns",
    "ignore": "Leave out",
    "skip": "Leave out the columns",
    "max_features": "Most columns to need",
    "lags": "Rows to look back",
    "validation": "Test rows",
    "column": "Group, order or mark by",
    "test": "Mark of the test rows",
    "folds": "Folds",
    "keep_outliers": "Keep cells that look mistyped",
    "other": "Other settings, as JSON",
    # Using a model.
    "row": "Row, from 0",
    "stored": "Or a data set",
    "false_alarms": "False alarms",
    "key": "Column of ids",
    "time": "Column of times",
    "keep_days": "Days to keep",
    "add": "Rows to add",
    "promote": "Alias to move if it is better",
    "alias": "Alias",
    "against": "Against",
    "dataset": "On the rows of",
    "version": "Version",
}

# A user's own words stand in quotes, and match first so that they stay as they are.
_SETTING = re.compile(
    r"""(?:[Tt]he option |(?<=' or ))'(\w+)'|`(?:[\w.]+\.)?(\w+)`|(?<!\w)(?:'[^']*'|"[^"]*")"""
)
_REMEDY = re.compile(
    r"(?:set|upload it with|read it again with) ((header|missing|transpose|types|undo)=.+)\.$"
)
_REMEDIES = {
    "header": "read the file with no header row.",
    "missing": "read it as missing.",
    "transpose": "take the samples from the columns.",
    "types": "change the column's type.",
    "undo": "read the file without this guess.",
}
# Advice that names a route or a parameter, and what does the same on a page.
_ON_A_PAGE = {
    r" (GET )?/\w+ lists them\.$": "",
    r"derive a data set with \{.*\}\.$": "spread it, under “Combine or reshape”.",
    r"read the long table again with undo=\w+\.$": "undo it on the long table's page.",
    r"PUT \S+/log starts one\.$": "Start one on its Live tab.",
    r"POST /fits with the model's `spec`\.$": "fit a model on them.",
    r"upload it to /datasets and score it with POST /scorings\.$": "upload it as a data set.",
    r"Lower `top`, or check": "Check",
    r"Check its spelling against /docs\.$": "Check the address.",
}


def reworded(message: str) -> str:
    for advice, instead in _ON_A_PAGE.items():
        message = re.sub(advice, instead, message)
    return _SETTING.sub(_label, _REMEDY.sub(lambda found: _REMEDIES[found[2]], message))


def remedy(message: str) -> str | None:
    """The read option that a note advises, as `name=value`."""
    found = _REMEDY.search(message)
    return found[1] if found else None


def _label(found: re.Match[str]) -> str:
    setting = found[1] or found[2]
    return f"“{LABELS[setting]}”" if setting in LABELS else found[0]
