"""The portfolio, with what the request fixes put in place, and cut to what the effort affords."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

from fewdim.errors import InputError
from fewdim.spec import PCA, FitSpec, Linear, NoReducer, Pipeline, Preprocess, Reducer
from fewdim.training.search import portfolio
from fewdim.training.search.defaults import Defaults


def fixes_the_pipeline(spec: FitSpec) -> bool:
    """Whether the request leaves nothing to a search."""
    if spec.reducer is None or spec.network is None:
        return False
    return bool(spec.blend) or not spec.reducer.lacks_dimension


def baselines(defaults: Defaults, spectrum: tuple[str, ...]) -> list[Pipeline]:
    """They take no setting from the request, so every fit of a table has the same yardstick."""
    return list(_resolved(portfolio.ridge_baselines(spectrum), defaults))


def candidates(spec: FitSpec, defaults: Defaults, treatments: list[Preprocess]) -> list[Pipeline]:
    """Most promising first. `treatments` are a spectrum's best, if the table has one."""
    pipelines = list(portfolio.usual(defaults, treatments))
    if spec.effort == "thorough" or spec.reducer or spec.network:
        pipelines += portfolio.further(defaults)
    if spec.prefer == "small":
        pipelines[:0] = portfolio.smallest(defaults)
    if network := spec.network:
        reducers: list[Reducer] = [NoReducer(), *(PCA(components=k) for k in defaults.dimensions)]
        ladder = [Pipeline(reducer=reducer, network=network) for reducer in reducers]
        others = [pipeline.model_copy(update={"network": network}) for pipeline in pipelines]
        # A network given by its type alone has its main settings searched too.
        is_open = network.model_fields_set <= {"type"}
        variants = [p for p in pipelines if is_open and p.network.type == network.type]
        has_ladder = spec.reducer and spec.reducer.lacks_dimension
        pipelines = [*(ladder if has_ladder else ladder[:1]), *variants, *ladder, *others]
    elif spec.reducer and spec.reducer.lacks_dimension:
        # The dimension is the question, so every one gets a cheap trial before anything else.
        cheap = product((Linear(), portfolio.WIDE_FIELD_RBF), defaults.dimensions)
        pipelines[:0] = [Pipeline(reducer=PCA(components=k), network=net) for net, k in cheap]
    return list(_resolved((as_requested(spec, one, defaults) for one in pipelines), defaults))


def as_requested(spec: FitSpec, pipeline: Pipeline, defaults: Defaults) -> Pipeline:
    """The pipeline, with each step that the request fixes in place of its own."""
    fixed = {name: getattr(spec, name) for name in ("preprocess", "scaling", "target_transform")}
    if spec.reducer:
        count = pipeline.reducer.dimension or defaults.dimensions[0]
        fixed["reducer"] = (
            spec.reducer.with_dimension(count) if spec.reducer.lacks_dimension else spec.reducer
        )
    return pipeline.model_copy(update={k: v for k, v in fixed.items() if v is not None})


def affordable(
    pipelines: list[Pipeline], cost: Callable[[Pipeline], float], seconds: float
) -> list[Pipeline]:
    """The first runs at any price. Each other one runs if it fits into what is left."""
    chosen: list[Pipeline] = []
    for pipeline in pipelines:
        if not chosen or cost(pipeline) <= seconds:
            chosen.append(pipeline)
            seconds -= cost(pipeline)
    return chosen


def _resolved(pipelines: Iterable[Pipeline], defaults: Defaults) -> Iterator[Pipeline]:
    """Each distinct one that can work. If none can, the first refusal is raised."""
    resolved: dict[Pipeline, None] = {}
    refusals = []
    for pipeline in dict.fromkeys(pipelines):
        try:
            resolved[defaults.resolve(pipeline)] = None
        except InputError as refusal:
            refusals.append(refusal)
    if not resolved:
        raise refusals[0]
    return iter(resolved)
