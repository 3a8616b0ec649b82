"""What a search tries: a portfolio, most promising first, cut to what the effort affords."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from fewdim.errors import InputError
from fewdim.spec import PCA, SNV, FitSpec, Linear, NoReducer, Pipeline, Reducer
from fewdim.training.portfolio import SMOOTH, dimensions, portfolio
from fewdim.training.sizing import Sizer


def given_pipelines(spec: FitSpec) -> list[Pipeline] | None:
    """The pipelines that the spec fixes, or None if it leaves a choice to the search."""
    reducer, network = spec.reducer, spec.network
    if reducer is None or network is None:
        return None
    if not spec.blend and _lacks_dimension(reducer):
        return None
    main = Pipeline(
        preprocess=spec.preprocess or (),
        reducer=reducer,
        network=network,
        target_transform=spec.target_transform or "none",
    )
    return [main, *(Pipeline(**part.model_dump(exclude={"weight"})) for part in spec.blend)]


def candidates(spec: FitSpec, sizer: Sizer, seconds: float) -> list[Pipeline]:
    """Sized pipelines whose trials, one of each, cost about this many seconds together."""
    chosen: list[Pipeline] = []
    refusals = []
    for pipeline in dict.fromkeys(_respecting(spec, sizer)):
        try:
            sized = sizer.size(pipeline)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        # The linear yardstick and the first network run at any price, and no other takes it all.
        cost = sizer.cost(sized)
        if sized not in chosen and (len(chosen) < 2 or cost <= seconds / 2):
            chosen.append(sized)
            seconds -= cost
    if not chosen:
        raise refusals[0]
    return chosen


def committees(pipelines: list[Pipeline]) -> list[list[int]]:
    """Groups, by place, of pipelines that differ only in how they correct a spectrum's scatter."""
    groups: dict[Pipeline, list[int]] = defaultdict(list)
    for place, pipeline in enumerate(pipelines):
        if any(isinstance(step, SNV) for step in pipeline.preprocess):
            groups[pipeline.model_copy(update={"preprocess": ()})].append(place)
    return [group for group in groups.values() if len(group) > 2]


def _respecting(spec: FitSpec, sizer: Sizer) -> Iterator[Pipeline]:
    """The portfolio, with whatever the spec fixes put in place."""
    fixed = {
        name: value
        for name in ("preprocess", "target_transform")
        if (value := getattr(spec, name)) is not None
    }
    pipelines = list(portfolio(sizer, small=spec.prefer == "small"))
    if network := spec.network:
        reducers = [NoReducer(), *(PCA(components=count) for count in dimensions(sizer))]
        ladder = [Pipeline(reducer=reducer, network=network) for reducer in reducers]
        others = [pipeline.model_copy(update={"network": network}) for pipeline in pipelines]
        # A network given by its type alone has its main settings searched too.
        is_open = network.model_fields_set <= {"type"}
        variants = [p for p in pipelines if is_open and p.network.type == network.type]
        pipelines = [ladder[0], *variants, *ladder[1:], *others]
    elif spec.reducer and _lacks_dimension(spec.reducer):
        # The dimension is the question, so every one gets a cheap trial before anything else.
        cheap = product(dimensions(sizer), (Linear(), SMOOTH))
        pipelines[2:2] = [Pipeline(reducer=PCA(components=k), network=net) for k, net in cheap]
    for pipeline in pipelines:
        reducer = _reducer(spec.reducer, pipeline.reducer, sizer)
        yield pipeline.model_copy(update=fixed | {"reducer": reducer})


def _reducer(given: Reducer | None, proposed: Reducer, sizer: Sizer) -> Reducer:
    if given is None or isinstance(given, NoReducer) or not _lacks_dimension(given):
        return given or proposed
    count = dimensions(sizer)[0] if isinstance(proposed, NoReducer) else proposed.components
    return given.filled(components=count)


def _lacks_dimension(reducer: Reducer) -> bool:
    """The papers' presets keep every component."""
    if isinstance(reducer, NoReducer):
        return False
    return reducer.components is None and reducer.preset != "paper"
