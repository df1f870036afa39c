"""The tables of an ensemble's members, and of the search that chose them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from evalkit.report.cells import bar, extreme, marked, number, numeric, titled
from evalkit.report.document import Cell, Table
from evalkit.results import INPUT, Result

if TYPE_CHECKING:
    from evalkit.training.ensemble import Cost


def blend_weights(result: Result) -> Mapping[str, float]:
    return next((step["weights"] for step in result.steps if step["kind"] == "blend"), {})


def members(result: Result) -> Table:
    metric, direction = next(iter(result.directions.items()))
    weights, kept = blend_weights(result), result.details.get("kept")
    alone = {r.model: r.value for r in result.results if (r.role, r.metric) == (INPUT, metric)}
    best, folds = extreme(alone.values(), direction), len(result.details["folds"])
    trained = getattr(result, "_trained", None)
    costs: Mapping[str, Cost] = trained.costs if trained else {}
    body = [
        [
            Cell(name, "plain" if name in weights else "faint"),
            marked(metric, alone[name], best),
            *([numeric(f"{kept[name]} of {folds}")] if kept else []),
            *(numeric(_duration(seconds), "faint") for seconds in costs.get(name, ())),
            numeric(f"{weights[name]:.3f}" if name in weights else "-"),
            bar(weights.get(name), 6 if costs else 12),
        ]
        for name in sorted(alone, key=lambda name: -weights.get(name, 0))
        if weights
    ]
    header = [
        "member",
        f"{titled(metric, result.directions)} alone",
        *(["kept in folds"] if kept else []),
        *(["fit", "predict"] if costs else []),
    ]
    notes = [_savings(costs, weights)] if costs else []
    for name, rounds in result.details.get("best_rounds", {}).items():
        notes.append(f"Best round of {name}, by fold: {', '.join(map(str, rounds))}.")
    return Table("Members", [*header, "weight", ""], body, notes)


def _duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def _savings(costs: Mapping[str, "Cost"], kept: Mapping[str, float]) -> str:
    dropped = [cost for name, cost in costs.items() if name not in kept]
    if not dropped:
        return "Times are totals over the folds. Every member stays, so none is saved."
    fit, predict = (
        sum(cost[at] for cost in dropped) / (sum(cost[at] for cost in costs.values()) or 1)
        for at in range(2)
    )
    return (
        f"Pruning saves {fit:.0%} of the fit time and {predict:.0%} of the predict time, "
        "over all folds."
    )


def path(result: Result) -> Table:
    metric, details = next(iter(result.directions)), result.details
    started = [move for move in details["explored"][:1] if move["member"] is None]
    moves = started + details["path"]
    body = [
        [
            Cell(
                f"{move['action']} {move['member']}"
                if move["member"] is not None
                else "all members"
            ),
            numeric(str(move["size"])),
            numeric(number(move["value"])),
        ]
        for move in moves
    ]
    return Table("Path, in sample", ["step", "members", titled(metric, result.directions)], body)
