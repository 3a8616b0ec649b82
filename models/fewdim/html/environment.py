"""The shared templates, with the filters and the style sheet that they need."""

import json
from importlib.resources import files

from jinja2 import BaseLoader, ChainableUndefined, ChoiceLoader, Environment, PackageLoader

from fewdim import wording
from fewdim.wording import MEASURES

BASE_CSS = files(__package__).joinpath("base.css").read_text("utf-8")

_FILTERS = (
    *(wording.figure, wording.within, wording.span, wording.percent, wording.decimals),
    *(wording.counted, wording.tested_rows, wording.against_baseline, wording.to_check),
)


def environment(*loaders: BaseLoader) -> Environment:
    templates = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__)]),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=ChainableUndefined,  # What a report holds depends on the kind of model.
    )
    templates.globals["measures"] = MEASURES
    templates.filters |= {each.__name__: each for each in _FILTERS} | {
        "score": lambda value, measure: MEASURES[measure].written(value),
        "measure_title": lambda measure: MEASURES[measure].title,
        "indented_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
        "reworded": str,  # A page with forms puts their labels in place of the settings' names.
    }
    return templates
