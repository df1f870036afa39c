"""The layouts of the commands that fit steps."""

from collections.abc import Mapping
from typing import Any

from evalkit.report.cells import (
    bar,
    best_first,
    count,
    describe_recipe,
    describe_step,
    describe_steps,
    extreme,
    marked,
    number,
    numeric,
    span,
    titled,
)
from evalkit.report.document import Cell, Table
from evalkit.report.layouts.ensemble import blend_weights, members, path
from evalkit.report.layouts.score import undefined_notes
from evalkit.results import (
    BASELINE,
    CROSS_FITTED,
    IN_SAMPLE,
    INPUT,
    SELECTED,
    Comparison,
    Result,
    Row,
)

Layout = tuple[list[str], list[Table]]


def threshold(result: Result) -> Layout:
    (step,) = result.steps
    simple = step["kind"] in ("threshold", "cuts")
    verdict = f"Use {describe_step(step, 50)}" if simple else f"Use the {step['kind']} below"
    lines = [verdict, *_outcome(result)]
    if (short := result.details.get("short_of_exact")) is not None:
        method = result.details["method"]
        found = f"is {number(short)} short of" if short else "reaches"
        lines.append(f"In sample, {method} {found} the exact optimum.")
    return lines, [_methods(result), *_per_label(step), _folds(result)]


def calibrate(result: Result) -> Layout:
    unchanged = result.details["method"] == "none"
    verdict = (
        "Leave the probabilities as they are"
        if unchanged
        else f"Use {describe_steps(result.steps)}"
    )
    return [verdict, *_outcome(result)], [_methods(result), _reliability(result), _folds(result)]


def prune(result: Result) -> Layout:
    total = len({row.model for row in result.results if row.role == INPUT})
    verdict = f"Keep {len(blend_weights(result))} of {total}: {describe_steps(result.steps)}"
    return [verdict, *_outcome(result)], [
        _methods(result),
        members(result),
        path(result),
        _folds(result),
    ]


def tune(result: Result) -> Layout:
    tables = [_ladder(result), _methods(result), members(result)]
    tables += [table for step in result.steps for table in _per_label(step)]
    return [*_outcome(result), f"Recipe: {describe_recipe(result.steps)}."], tables


def _basis(result: Result) -> str:
    return CROSS_FITTED if result.details["folds"] else IN_SAMPLE


def basis_name(result: Result) -> str:
    return "on held-out folds" if result.details["folds"] else "in sample"


def ranked_methods(result: Result) -> list[Row]:
    """The first metric's honest values: the selected method's, then the others from the best."""
    (metric, direction), basis = next(iter(result.directions.items())), _basis(result)
    rows = [r for r in result.results if r.role != INPUT and (r.metric, r.basis) == (metric, basis)]
    return sorted(best_first(rows, lambda r: r.value, direction), key=lambda r: r.role != SELECTED)


def _outcome(result: Result) -> list[str]:
    metric, basis = next(iter(result.directions)), _basis(result)
    by_role = {
        row.role: row for row in result.results if (row.metric, row.basis) == (metric, basis)
    }
    selected, baseline = by_role[SELECTED], by_role[BASELINE]
    against = f"{number(baseline.value)} {_doing_nothing(baseline)}"
    lines = [f"{metric} {number(selected.value)} {basis_name(result)}, against {against}."]
    return lines + [_gain(gain) for gain in result.comparisons if gain.low != gain.high]


def _gain(gain: Comparison) -> str:
    """In words, as a signed number misleads where lower is better."""
    change, low, high = gain.difference or 0, gain.low or 0, gain.high or 0
    way = "lower" if change < 0 else "higher"
    if change < 0:
        low, high = 0 - high, 0 - low
    words = {"better": "A real gain", "worse": "A real loss"}.get(gain.verdict, "Within noise")
    size = f"{number(abs(change))} (95% interval {span(low, high)})"
    return f"{words}: {gain.metric} is {way} by {size}."


def _doing_nothing(baseline: Row) -> str:
    phrases = {"none": "before", "as given": "as given", "mean": "for the mean of all"}
    article = "by" if baseline.model == "rounding" else "for the"
    return phrases.get(baseline.model, f"{article} {baseline.model}")


def _methods(result: Result) -> Table:
    """Each method's honest values, with the flattering in-sample one beside the first."""
    basis, first = _basis(result), next(iter(result.directions))
    fitted = [row for row in result.results if row.role != INPUT]
    values = {(row.role, row.model, row.metric, row.basis): row.value for row in fitted}
    methods = [(row.role, row.model) for row in ranked_methods(result)]
    body = [[Cell(method_name(result, *who))] for who in methods]
    header = ["method"]
    for metric, direction in result.directions.items():
        column = [values[*who, metric, basis] for who in methods]
        best = extreme(column, direction)
        header.append(titled(metric, result.directions))
        for cells, value in zip(body, column, strict=True):
            cells.append(marked(metric, value, best))
        if metric == first and basis == CROSS_FITTED:
            header.append("in sample")
            for cells, who in zip(body, methods, strict=True):
                cells.append(numeric(number(values[*who, metric, IN_SAMPLE]), "faint"))
    notes = list(undefined_notes(fitted, lambda row: row.model))
    if basis == CROSS_FITTED:
        notes.append(f"In sample: {first} on the rows that were fitted, which flatters the fit.")
    if any(gain.low != gain.high for gain in result.comparisons):
        notes.append("The gain's interval leaves out the variance of refitting.")
    if any(name == "auto" for _, name in methods):
        notes.append("auto takes the simplest method within a standard error of the best.")
    return Table(basis_name(result).capitalize(), header, body, notes)


def method_name(result: Result, role: str, name: str) -> str:
    if role == BASELINE:
        return f"{'mean of all' if name == 'mean' else name} (baseline)"
    chosen = result.details["method"]
    return f"{name}: {chosen}" if role == SELECTED and chosen != name else name


def _per_label(step: Mapping[str, Any]) -> list[Table]:
    kind = step["kind"]
    if kind not in ("thresholds", "multipliers"):
        return []
    texts = _aligned([repr(float(value)) for value in step[kind].values()])
    body = [[Cell(label), numeric(text)] for label, text in zip(step[kind], texts, strict=True)]
    notes = ["The class with the largest probability times its multiplier wins."]
    header = ["label" if kind == "thresholds" else "class", kind.removesuffix("s")]
    return [Table(kind.capitalize(), header, body, notes if kind == "multipliers" else [])]


def _aligned(texts: list[str]) -> list[str]:
    """Zeros at the end line up the decimal points, and change no value."""
    places = [None if "e" in text else len(text.partition(".")[2]) for text in texts]
    most = max(filter(None, places), default=0)
    return [text + "0" * (most - (n or most)) for text, n in zip(texts, places, strict=True)]


def _folds(result: Result) -> Table:
    metric = next(iter(result.directions))
    body = [
        [
            Cell(fold["fold"]),
            numeric(count(fold["n"])),
            numeric(number(fold["value"])),
            numeric(number(fold["baseline"]), "faint"),
            Cell(describe_steps(fold["steps"], most=6)),
        ]
        for fold in result.details["folds"]
    ]
    header = ["fold", "rows", titled(metric, result.directions), "baseline", "fitted on the others"]
    return Table("Each fold, held out", header, body)


def _reliability(result: Result) -> Table:
    bins = result.details["reliability"]
    sides = [{(b["from"], b["to"]): b for b in bins[side]} for side in ("before", "after")]
    body = []
    for edges in sorted(sides[0].keys() | sides[1].keys()):
        cells = [Cell(f"{edges[0]:.1f}-{edges[1]:.1f}")]
        for side in sides:
            found = side.get(edges)
            texts = (
                (count(round(found["n"])), f"{found['predicted']:.3f}", f"{found['observed']:.3f}")
                if found
                else ("", "", "")
            )
            cells += map(numeric, texts)
        body.append(cells)
    header = ["bin", "rows before", "predicted", "observed", "rows after", "predicted", "observed"]
    top = (
        " For several classes, of the top class."
        if result.task not in ("binary", "multilabel")
        else ""
    )
    return Table(
        "Reliability", header, body, ["When calibrated, predicted matches observed." + top]
    )


def _ladder(result: Result) -> Table:
    metric, direction = next(iter(result.directions.items()))
    rungs, sign = result.details["ladder"], 1 if direction == "higher" else -1
    largest = max(abs(rung["change"] or 0) for rung in rungs) or 1
    body = []
    for at, rung in enumerate(rungs):
        gain = sign * (rung["change"] or 0)
        change = "" if rung["change"] is None else number(rung["change"], "+")
        body.append(
            [
                Cell(f"+ {rung['stage']}" if at else rung["stage"]),
                Cell(rung["method"]),
                numeric(number(rung["value"])),
                numeric(change, "good" if gain > 0 else "bad" if gain < 0 else "faint"),
                bar(gain / largest),
            ]
        )
    header = ["stage", "method", titled(metric, result.directions), "change", ""]
    return Table(f"What each stage added, {basis_name(result)}", header, body)
