"""Judge what `monitor` saw, and say what could not be judged."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalkit.commands.monitoring.plan import MonitorPlan
from evalkit.errors import listed, quoted
from evalkit.findings import ESTIMATED, Gate, Notice, Row, slice_name
from evalkit.options import Uncertainty
from evalkit.stats.gates import Rule, judge, with_intervals
from evalkit.stats.intervals import intervals
from evalkit.stats.promises import Observed, best_known, for_each_of, is_broken


def verdicts(
    plan: MonitorPlan, seen: Sequence[Observed], psi: Sequence[Row], uncertainty: Uncertainty
) -> tuple[list[Gate], list[Notice]]:
    """A rule of the options fails if nothing can be judged. A stored one then gets a notice."""
    gates, notices = list[Gate](), list[Notice]()

    def of(rule: Rule) -> list[Observed]:
        return best_known([each for each in seen if each.row.metric == rule.metric.name])

    tested = [(rule, of(rule)) for rule in (*plan.constraints, *plan.drops)]
    tests = sum(each.row.value is not None for _, own in tested for each in own)
    corrected = for_each_of(tests, uncertainty)
    for rule, own in tested:
        noise = plan.noise(rule.metric)
        outcomes = [(each.row, is_broken(rule, each, noise, corrected)) for each in own]
        judged = [row for row, broken in outcomes if broken is not None]
        notices += _limits(rule, judged, [row for row, broken in outcomes if broken is None])
        if judged:
            gates.append(_gate(rule, judged, [row for row, broken in outcomes if broken], plan))
        elif rule in plan.drops:
            failure = f"{rule.metric.name} cannot be judged ({_why(own[0].row)})"
            gates.append(Gate(rule.text, False, (failure,)))
    for rule in plan.rules:
        rows = [_with_ends(each, rule, uncertainty) for each in of(rule)] or psi
        rows = rule.scope.select(rows, rule.text)
        if judged := [row for row in rows if row.value is not None]:
            notices += _limits(rule, judged, [row for row in rows if row.value is None])
        gates += judge([rule], judged or rows)
    return gates, notices


def _with_ends(seen: Observed, rule: Rule, uncertainty: Uncertainty) -> Row:
    if seen.row.value is None or not with_intervals([rule]):
        return seen.row
    low, high, _ = intervals(seen.scorer(), [rule.metric], uncertainty)[rule.metric.name]
    return replace(seen.row, low=low, high=high)


def _gate(rule: Rule, judged: Sequence[Row], broken: Sequence[Row], plan: MonitorPlan) -> Gate:
    promise = plan.promised.get(rule.metric.name)

    def in_words(row: Row) -> str:
        verb = "is estimated at" if row.basis == ESTIMATED else "is"
        against = f", against a promise of {promise.value:.4g}" if promise else ""
        return f"{slice_name(row.slice)}: {row.metric} {verb} {row.value:.4g}{against}"

    closest = (min if rule.is_floor else max)(judged, key=lambda row: row.value or 0)
    excused = not (broken or rule.holds(closest.value or 0))
    return Gate(
        rule.text,
        not broken,
        tuple(map(in_words, broken)),
        in_words(closest) + "; the shortfall is within chance" * excused,
        failed_on=tuple((row.model, row.metric, row.slice) for row in broken),
        excused=excused,
    )


def _why(row: Row) -> str:
    return row.undefined or "too few rows to tell a change from chance"


def _limits(rule: Rule, judged: Sequence[Row], unjudged: Sequence[Row]) -> Iterator[Notice]:
    def places(rows: Sequence[Row]) -> str:
        return listed((slice_name(row.slice) for row in rows), show=str)

    text = quoted(rule.text, 200)
    if unjudged:
        where = f" on {places(unjudged)}" if judged else ""
        yield Notice("not_judged", f"{text} was not judged{where}: {_why(unjudged[0])}.")
    if estimated := [row for row in judged if row.basis == ESTIMATED]:
        yield Notice(
            "judged_on_estimate",
            f"On {places(estimated)}, {text} was judged on an estimate. Judge it again when the "
            "truth has come.",
        )
