"""The tables of an ensemble's members, and of the search that chose them."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalkit.findings import BEST_SINGLE, INPUT, Findings
from evalkit.report.cells import (
    bar,
    decimals,
    extreme,
    marked,
    number,
    numeric,
    signed_bar,
    span,
    with_arrow,
)
from evalkit.report.document import Cell, TextTable
from evalkit.report.layouts.score import undefined_notes
from evalkit.report.layouts.shared import CellsByHeading, tabulate
from evalkit.report.steps import are_weights
from evalkit.sections import (
    Ablation,
    BestRounds,
    Breaches,
    ChosenMoves,
    Contributions,
    Correlations,
    ExploredMoves,
    Folds,
    FoldsKeptIn,
    SearchMove,
    TargetBlends,
)

_NEAR_COPY = 0.999
_MOST_COPIES = 5
_WEIGHTED_SUMS = ("blend", "linear", "bounded-linear", "log-linear")


def member_count(result: Findings) -> int:
    # Members that were trained were read from no column, but each has its own results.
    trained = {row.model for row in result.results if row.role == INPUT}
    return len(result.read.models) or len(trained) or 1


def effects_of(result: Findings) -> dict[str, float]:
    """The effect of each member that the recipe reads."""
    if not result._steps:
        return {}
    first, effects = result._steps[0], dict(result.entries(Contributions))
    if effects:
        return {name: effects[name] for name in first.inputs or ()}
    # A recipe without its rows has no effects to measure, but a weighted mean's are its weights.
    return dict(first.member_weights) if first.kind in _WEIGHTED_SUMS else {}


def effect_noun(result: Findings) -> str:
    plain = result._steps and are_weights(effects_of(result), result._steps[0])
    return "weight" if plain else "effect"


def ablations_of(result: Findings) -> dict[str, Ablation]:
    """What --ablate found, with the member that would be missed most first."""
    sections = (each for each in result.sections if isinstance(each, Contributions))
    tested = [pair for section in sections for pair in section.ablations.items()]
    return dict(sorted(tested, key=lambda pair: -(pair[1].loss_if_dropped or 0)))


def ablation(result: Findings) -> TextTable:
    tested, metric = ablations_of(result), result.first_metric[0]

    def interval(name: str) -> Cell:
        _, low, high = tested[name]
        return numeric("-" if low is None or high is None else span(low, high))

    def verdict(name: str) -> Cell:
        loss, low, high = tested[name]
        if (low or 0) > 0:
            return Cell("helps", "good")
        if (high or 0) < 0:
            return Cell("hurts", "bad")
        return Cell("no change" if loss == 0 else "inconclusive", "faint")

    columns: CellsByHeading[str] = {
        "member": lambda name: name,
        "loss if dropped": lambda name: tested[name].loss_if_dropped,
        "95% interval": interval,
        "verdict": verdict,
    }
    note = f"The loss is how much worse {metric} gets on held-out folds."
    return tabulate("Refitted without each member", list(tested), columns, [note])


def members(result: Findings) -> TextTable:
    metric, direction = result.first_metric
    weights, costs, kept = effects_of(result), result._costs, dict(result.entries(FoldsKeptIn))
    alone = {r.model: r.value for r in result.results if (r.role, r.metric) == (INPUT, metric)}
    # Raw scores have no usual cut, and so no value alone for a metric of decisions.
    alone = dict.fromkeys(dict(result.entries(Contributions))) | alone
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
    some_undefined = len({value is None for value in alone.values()}) > 1
    if best is None and not (barred or some_undefined):
        del columns[f"{heading} alone"]
    if any(count < folds for count in kept.values()):
        columns["kept in folds"] = lambda name: numeric(f"{kept[name]} of {folds}")
    if costs:
        columns["fit"] = lambda name: numeric(_duration(costs[name][0]), "faint")
        columns["predict"] = lambda name: numeric(_duration(costs[name][1]), "faint")
    noun = effect_noun(result)
    columns[noun] = lambda name: numeric(weight_text(weights[name]) if name in weights else "-")
    columns[""] = lambda name: _weight_bar(weights, name, 6 if costs else 12)
    names = by_weight(alone, weights) if weights else []
    notes = [_savings(costs, weights)] if costs else []
    inputs = (r for r in result.results if (r.role, r.metric) == (INPUT, metric))
    if f"{heading} alone" in columns:
        notes += undefined_notes(inputs, lambda row: row.model)
    if best_single_is_cut(result):
        notes.append("Alone is at the usual cut. The best single member has a cut fitted for it.")
    if noun == "effect":
        notes.append("Effect: how far the output moves, on average, when the member rises by 1.")
    if result.entries(TargetBlends):
        notes.append(f"Each {noun} is the member's mean over the targets' own blends.")
    for name, rounds in result.entries(BestRounds):
        notes.append(f"Best round of {name}, by fold: {', '.join(map(str, rounds))}.")
    return tabulate("Members", names, columns, notes + _near_copies(result))


def best_single_is_cut(result: Findings) -> bool:
    """Whether a fitted cut gives the best single member another value than it has alone."""
    rows = [row for row in result.results if row.metric == result.first_metric[0]]
    uncut = next((r.value for r in rows if (r.role, r.model) == (INPUT, result._best)), None)
    singles = (row for row in rows if row.model == BEST_SINGLE)
    return uncut is not None and all(number(row.value) != number(uncut) for row in singles)


def by_weight(names: Iterable[str], weights: Mapping[str, float]) -> list[str]:
    """The heaviest first, whatever the sign, so that a shortened list keeps those that matter."""
    return sorted(names, key=lambda name: -abs(weights.get(name, 0)))


def weight_text(weight: float) -> str:
    """A member on a wide scale has a tiny weight, which must not read as none."""
    places = decimals(3)
    visible = weight == 0 or 10.0**-places / 2 <= abs(weight) < 1e4
    return f"{weight:.{places}f}" if visible else f"{weight:.1e}"


def _weight_bar(weights: Mapping[str, float], name: str, width: int) -> Cell:
    low, high = min(weights.values()), max(0, *weights.values())
    if low < 0:
        return signed_bar(weights.get(name, 0), low, high, width - 1)
    return bar(weights.get(name, 0) / max(high, 1), width)


def _near_copies(result: Findings) -> list[str]:
    pairs = [pair for pair in result.entries(Correlations) if pair.correlation >= _NEAR_COPY]
    notes = [
        f"{a} and {b} are near copies (correlation {correlation:.4f})."
        for a, b, correlation in pairs[:_MOST_COPIES]
    ]
    if len(pairs) > _MOST_COPIES:
        notes.append("So are other pairs: see `correlations` in --json.")
    return notes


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


def path(result: Findings) -> TextTable:
    start = [move for move in result.entries(ExploredMoves)[:1] if move.member is None]
    searched = result.blend_metric.name if result.blend_metric else result.first_metric[0]
    columns: CellsByHeading[SearchMove] = {
        "step": lambda m: "all members" if m.member is None else f"{m.action} {m.member}",
        "members": lambda move: move.size,
        with_arrow(searched, result.directions): lambda move: move.value,
    }
    notes = []
    if start and start[0].size < member_count(result):
        notes.append("Copies and constant members are left out from the start.")
    return tabulate("Path, in sample", [*start, *result.entries(ChosenMoves)], columns, notes)
