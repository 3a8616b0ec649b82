"""The candidates of a search, as the report lists them."""

from collections import defaultdict
from typing import Any, cast

from fewdim.reports.fits import LeaderboardEntry
from fewdim.spec import Pipeline
from fewdim.training.search.blend import BlendWeights, OutOfFoldScores
from fewdim.training.search.defaults import Defaults


def leaderboard(
    scores: OutOfFoldScores, blend: BlendWeights, folds: int, defaults: Defaults
) -> list[LeaderboardEntry]:
    names = distinct_names(scores.pipelines)
    return [
        cast(
            LeaderboardEntry,
            {
                "name": names[pipeline],
                "error": error,
                "folds": folds,
                "weight": blend.get(pipeline, 0.0),
                "parameters": defaults.parameters(pipeline),
                **pipeline.model_dump(mode="json"),
            },
        )
        for pipeline, error in scores.errors.items()
    ]


def distinct_names(pipelines: list[Pipeline]) -> dict[Pipeline, str]:
    """Pipelines that share a name have the settings in which they differ added to it."""
    by_name: dict[str, list[Pipeline]] = defaultdict(list)
    for pipeline in pipelines:
        by_name[pipeline.name].append(pipeline)
    names = {}
    for name, alike in by_name.items():
        settings = list(map(_settings, alike))
        varied = [
            key for key in settings[0] if any(s.get(key) != settings[0][key] for s in settings)
        ]
        for pipeline, own in zip(alike, settings, strict=True):
            apart = ", ".join(f"{key} {own.get(key)}" for key in varied)
            names[pipeline] = f"{name} ({apart})" if apart else name
    return names


def _settings(pipeline: Pipeline) -> dict[str, Any]:
    steps = (*pipeline.preprocess, pipeline.reducer, pipeline.network)
    return {"scaling": pipeline.scaling} | {key: value for step in steps for key, value in step}
