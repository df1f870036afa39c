"""The tables of an ensemble's members, and of the search that chose them."""

from collections.abc import Mapping
from typing import Any

from evalkit.report.cells import bar, extreme, marked, numeric, with_arrow
from evalkit.report.document import Cell, Table
from evalkit.report.layouts.tabulate import Columns, tabulate
from evalkit.results import INPUT, Result
from evalkit.sections import (
    BestRounds,
    Breaches,
    ChosenMoves,
    ExploredMoves,
    Folds,
    FoldsKeptIn,
    SearchMove,
)


def members(result: Result) -> Table:
    metric, direction = result.first_metric
    weights, costs, kept = result._weights, result._costs, dict(result.entries(FoldsKeptIn))
    alone = {r.model: r.value for r in result.results if (r.role, r.metric) == (INPUT, metric)}
    barred = {breach.model for breach in result.entries(Breaches) if breach.role == INPUT}
    best = extreme((value for name, value in alone.items() if name not in barred), direction)
    folds = len(result.entries(Folds))
    heading = with_arrow(metric, result.directions)
    columns: dict[str, Any] = {
        "member": lambda name: Cell(name, "plain" if name in weights else "faint"),
        f"{heading} alone": lambda name: marked(
            metric, alone[name], None if name in barred else best
        ),
    }
    if kept:
        columns["kept in folds"] = lambda name: numeric(f"{kept[name]} of {folds}")
    if costs:
        columns["fit"] = lambda name: numeric(_duration(costs[name][0]), "faint")
        columns["predict"] = lambda name: numeric(_duration(costs[name][1]), "faint")
    columns["weight"] = lambda name: numeric(f"{weights[name]:.3f}" if name in weights else "-")
    columns[""] = lambda name: bar(weights.get(name), 6 if costs else 12)
    names = sorted(alone, key=lambda name: -weights.get(name, 0)) if weights else []
    notes = [_savings(costs, weights)] if costs else []
    for name, rounds in result.entries(BestRounds):
        notes.append(f"Best round of {name}, by fold: {', '.join(map(str, rounds))}.")
    return tabulate("Members", names, columns, notes)


def _duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def _savings(costs: Mapping[str, tuple[float, float]], kept: Mapping[str, float]) -> str:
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
    start = [move for move in result.entries(ExploredMoves)[:1] if move.member is None]
    searched = result.blend_metric.name if result.blend_metric else result.first_metric[0]
    columns: Columns[SearchMove] = {
        "step": lambda m: "all members" if m.member is None else f"{m.action} {m.member}",
        "members": lambda move: move.size,
        with_arrow(searched, result.directions): lambda move: move.value,
    }
    return tabulate("Path, in sample", [*start, *result.entries(ChosenMoves)], columns)
