"""The fit form's fields as a request, and a job's request as those fields again."""

import json
import re
from pathlib import PurePath
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, Json

from fewdim.errors import InputError
from fewdim.spec.networks import Network
from fewdim.spec.reducers import Reducer
from fewdim_service.schemas import Dataset, FitRequest, Job, SweepRequest
from fewdim_service.web.forms import checked, entries

_TITLES = {
    "none": "None",
    "weights": "Column weights",
    "linear": "Linear",
    "kernel": "Kernel",
    "bpnn": "Back-propagation",
    "enn": "Evolutionary",
}
# A sweep has no search, so its effort goes into how often each cell is scored.
_REPEATS = {"quick": 2, "normal": 5, "thorough": 10}

Request = dict[str, Any]


def _choices(methods: Any) -> dict[str, str]:
    types = (method.model_fields["type"].default for method in get_args(get_args(methods)[0]))
    return {type: _TITLES.get(type, type.upper()) for type in types}


REDUCERS, NETWORKS = _choices(Reducer), _choices(Network)


def name_from(text: str) -> str:
    """A model's name from a file's."""
    return "-".join(re.findall("[a-z0-9]+", PurePath(text).stem.lower()))[:40] or "model"


def has_form(job: Job) -> bool:
    return job.kind != "scoring" and "refit" not in job.request


class _Other(BaseModel):
    other: Json[Request]


class FitForm(BaseModel):
    """Each field as it is typed. `purpose` says which are shown, and so which count."""

    dataset: str
    purpose: Literal["predict", "sweep", "monitor"] = "predict"
    name: str = ""
    target: str = ""
    task: str = ""
    effort: Literal["quick", "normal", "thorough"] = "normal"
    prefer: str = ""
    seed: int | None = None
    reducer: str = ""
    components: int | float | None = None
    network: str = ""
    max_features: int | None = None
    reducers: list[str] = []
    dimensions: str = ""
    networks: list[str] = []
    features: str = ""
    ignore: list[str] = []
    skip: str = ""
    # The place of the first column that a join added, if those are to be left out.
    joined: int | None = Field(None, ge=0)
    lags: str = ""
    validation: str = ""
    column: str = ""
    test: str = ""
    folds: int | None = None
    keep_outliers: bool = False
    other: str = ""

    @classmethod
    def of(cls, job: Job, dataset: Dataset) -> Self:
        """What the fields cannot hold exactly goes under `other`, so that none of it is lost."""
        request = job.request | {"dataset": dataset.id}
        of_fit = "predict" if request.get("target") else "monitor"
        purpose = "sweep" if job.kind == "sweep" else of_fit
        shown = cls._showing(request, purpose, dataset)._settings(dataset)
        other = {name: value for name, value in request.items() if shown.get(name) != value}
        form = cls._showing({n: request[n] for n in request if n not in other}, purpose, dataset)
        form.other = json.dumps(other, ensure_ascii=False) if other else ""
        return form

    def request(self, dataset: Dataset) -> FitRequest | SweepRequest:
        other = checked(_Other, {"other": self.other or "{}"}).other
        request = other | self._settings(dataset)
        if self.purpose != "monitor" and not request.get("target"):
            raise InputError("Choose the column to predict.")
        if self.purpose != "sweep":
            if self.components is not None and self.reducer in ("", "none", "weights"):
                raise InputError("To set the number of components, choose PCA, ICA or PLS too.")
            return checked(FitRequest, request)
        if not (request.get("reducers") and request.get("networks")):
            raise InputError("Tick at least one reducer and one network.")
        return checked(SweepRequest, request)

    def _settings(self, dataset: Dataset) -> Request:
        settings: Request = {
            "dataset": self.dataset,
            "name": self.name,
            "seed": self.seed,
            "features": entries(self.features),
            "ignore": self._ignored(dataset),
            "lags": self._lags(),
            "keep_outliers": self.keep_outliers or None,
        }
        if self.purpose != "monitor":
            validation = self._validation(dataset)
            settings |= {"target": self.target, "task": self.task, "validation": validation}
        if self.purpose == "sweep":
            settings["reducers"] = [{"type": type} for type in self.reducers]
            settings["networks"] = [{"type": type} for type in self.networks]
            settings["components"] = _numbers(self.dimensions, "dimensions")
            settings["repeats"] = _REPEATS[self.effort]
        else:
            reducer = _given({"type": self.reducer, "components": self.components})
            settings["reducer"] = self.reducer and reducer
        if self.purpose == "predict":
            settings["network"] = _given({"type": self.network})
            settings |= self.model_dump(include={"effort", "prefer", "max_features"})
        return _given(settings)

    def _ignored(self, dataset: Dataset) -> list[str]:
        """A lab's other results will be as unknown as the target when the model predicts."""
        joined = [column.name for column in dataset.columns[self.joined :]] if self.joined else []
        others = joined if self.target in joined and not self.features else []
        named = dict.fromkeys([*self.ignore, *entries(self.skip), *others])
        return [name for name in named if name != self.target]

    def _lags(self) -> object:
        if self.lags.strip().lower() == "auto":
            return "auto"
        return _given({"*": _numbers(self.lags, "lags")})

    def _validation(self, dataset: Dataset) -> Request:
        is_date = any(c.name == self.column and c.type == "datetime" for c in dataset.columns)
        implied = "given" if self.test else "ordered" if is_date else self.column and "group"
        kind = self.validation or implied or (self.folds and "kfold")
        if self.column and kind in ("holdout", "kfold"):
            raise InputError("Random test rows take no column. Clear `column` or `validation`.")
        if not self.column and kind in ("group", "given"):
            raise InputError("These test rows need a column under `column`.")
        return _given({"type": kind, "column": self.column, "test": self.test, "folds": self.folds})

    @classmethod
    def _showing(cls, request: Request, purpose: str, dataset: Dataset) -> Self:
        reducer, validation = request.get("reducer") or {}, request.get("validation") or {}
        names, ignored = {column.name for column in dataset.columns}, request.get("ignore", [])
        lags, efforts = request.get("lags", {}), {n: effort for effort, n in _REPEATS.items()}
        plain = ("dataset", "name", "task", "prefer", "seed", "max_features", "keep_outliers")
        fields = {name: request.get(name) for name in plain} | {
            "purpose": purpose,
            "target": target if isinstance(target := request.get("target"), str) else "",
            "effort": request.get("effort") or efforts.get(request.get("repeats", 0)),
            "reducer": reducer.get("type"),
            "components": reducer.get("components"),
            "network": (request.get("network") or {}).get("type"),
            "reducers": [each["type"] for each in request.get("reducers", [])],
            "networks": [each["type"] for each in request.get("networks", [])],
            "dimensions": _typed(request.get("components")),
            "features": _typed(request.get("features")),
            "ignore": [name for name in ignored if name in names],
            "skip": _typed([name for name in ignored if name not in names]),
            "lags": lags if isinstance(lags, str) else _typed(lags.get("*")),
            "validation": validation.get("type"),
            "column": validation.get("column"),
            "folds": validation.get("folds"),
            "test": str(validation.get("test", "")),
        }
        return cls(**_given(fields))


def _given(settings: Request) -> Request:
    return {name: value for name, value in settings.items() if value not in (None, "", [], {})}


def _typed(values: list[object] | None) -> str:
    return ", ".join(map(str, values or []))


def _numbers(text: str, field: str) -> list[float]:
    try:
        return [float(word) if "." in word else int(word) for word in re.findall(r"[^\s,;]+", text)]
    except ValueError:
        raise InputError(f"`{field}` takes numbers, such as 1, 2, 5.") from None
