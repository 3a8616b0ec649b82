"""Data sets, jobs, models and scores as a person reads them."""

from collections.abc import Mapping
from typing import Any

from fewdim_service.cli.printing import plain, say, show_notes, show_section

Plain = Mapping[str, Any]

MEASURES = (
    *("accuracy", "balanced_accuracy", "roc_auc", "log_loss"),
    *("rmse", "mae", "r2", "bias", "sep", "slope", "rpd", "rpiq", "coverage", "unusual_rate"),
)
_LEADERS, _CHOSEN = 5, 20


def dataset(about: Plain) -> None:
    name = f" ({about['name']})" if about["name"] else ""
    say(f"{about['id']}{name}: {about['rows']:,} rows, {about['column_count']:,} columns", "bold")
    fields = ("name", "type", "missing", "min", "max", "distinct")
    show_section(("column", *fields[1:]), ([c.get(f) for f in fields] for c in about["columns"]))
    show_notes(about["notes"])


def model(about: Plain, metrics: Plain) -> None:
    aliases = f" ({plain(about['aliases'])})" if about.get("aliases") else ""
    task = (
        f"{about['task']} of {plain(about['targets'])} from" if about["targets"] else "monitor of"
    )
    say(f"{about['ref']}{aliases}: {task} {len(about['inputs']):,} columns", "bold")
    if pipeline := about.get("pipeline"):
        say(pipeline)
    elif "components" in about["reducer"]:
        say("{type} {components}".format(**about["reducer"]))
    if monitor := about.get("monitor"):
        memory = f" A score looks {monitor['memory']} rows back." if monitor["memory"] else ""
        say(f"About {100 * monitor['false_alarms']:g}% of normal rows pass its limits.{memory}")
    if about["task"] != "transform":
        _scores("test", metrics["test"], metrics["train"], metrics["baseline"])
        leaders = metrics.get("leaderboard", [])[:_LEADERS]
        fields = ("name", "error", "weight", "parameters")
        show_section(("best candidates", *fields[1:]), ([c[f] for f in fields] for c in leaders))
        if selection := metrics.get("selection"):
            errors = ([point["count"], point["error"]] for point in selection["curve"])
            show_section(("columns", "error in tuning"), errors)
            used = [c for c in selection["chosen"] if c["used"]][:_CHOSEN]
            show_section(("chosen", "folds"), ([c["column"], _percent(c["share"])] for c in used))
        weighty = [c for c in metrics["importance"][:_LEADERS] if c["share"] >= 0.005]
        shares = ([c["column"], _percent(c["share"])] for c in weighty)
        show_section(("most important", "share"), shares)
    show_notes(about["notes"])


def evaluation(scores: Plain) -> None:
    skipped = f" ({scores['skipped_rows']:,} skipped)" if scores["skipped_rows"] else ""
    say(f"{scores['model']} on {scores['rows']:,} rows{skipped}", "bold")
    _scores("score", scores, {}, {})
    drifted = (
        [c["column"], c["score"], c["shift"], c["psi"]] for c in scores["drift"] if c["drifted"]
    )
    show_section(("drifted since training", "times its limit", "shift in SD", "PSI"), drifted)
    show_notes([f"Row {each['row']}: {each['message']}" for each in scores["warnings"][:5]])


def sweep(result: Plain) -> None:
    say(f"{result['metric']} over {result['repeats']} repeats", "bold")
    fields = ("mean", "deviation", "parameters", "error")
    rows = ([cell["name"], *(cell[field] for field in fields)] for cell in result["cells"])
    show_section(("pipeline", result["metric"], *fields[1:]), rows)
    picks = {"Best": result["best"], "As good with the fewest components": result["fewest"]}
    verdicts = [f"{why}: {cell['name']}." for why, cell in picks.items() if cell]
    show_notes([*verdicts, *result["notes"]])


def job(about: Plain) -> None:
    progress = f" ({about['progress']:.0%})" if about["status"] == "running" else ""
    say(f"{about['kind']} {about['id']}: {about['status']}{progress}", "bold")
    for field in ("model", "error", "created", "started", "ended"):
        if about[field]:
            say(f"{field:8} {plain(about[field])}")
    if about["kind"] == "sweep" and about["status"] == "succeeded":
        say()
        sweep(about["result"])


def _percent(share: float) -> str:
    return f"{share:.0%}".rjust(4)


def _scores(title: str, scores: Plain, train: Plain, baseline: Plain) -> None:
    if len(scores.get("per_target", ())) <= 1:
        _measures("measure", title, scores, train, baseline)
        return
    for name, own in scores["per_target"].items():
        trained, naive = (one.get("per_target", {}).get(name, {}) for one in (train, baseline))
        _measures(name, title, own, trained, {**baseline, **naive})


def _measures(heading: str, title: str, scores: Plain, train: Plain, baseline: Plain) -> None:
    ranges = scores.get("confidence", {})
    spans = {name: " to ".join(map(plain, ends or ())) for name, ends in ranges.items()}
    show_section(
        (heading, title, "95% interval", "train", baseline.get("method", "")),
        (
            [name, scores[name], spans.get(name), train.get(name), baseline.get(name)]
            for name in MEASURES
            if scores.get(name) is not None
        ),
    )
