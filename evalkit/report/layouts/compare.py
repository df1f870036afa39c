"""The layout of `compare`."""

from collections import Counter
from collections.abc import Mapping, Sequence

from evalkit.errors import counted
from evalkit.report.cells import (
    count,
    forest,
    interval_name,
    number,
    numeric,
    span,
    titled,
    value_of,
)
from evalkit.report.document import Cell, Table, Tone
from evalkit.results import Comparison, Result, slice_name

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_MOST_ANSWERS = 3
_MOST_UNSORTED_SLICES = 20

Values = Mapping[tuple[str, str], float | None]
"""On all rows, by model and metric."""


def compare(result: Result) -> tuple[list[str], list[Table]]:
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in result.comparisons:
        groups.setdefault((comparison.model, comparison.metric), []).append(comparison)
    values = {(row.model, row.metric): row.value for row in result.results if row.slice is None}
    ranked = sorted(groups.values(), key=lambda group: all(c.verdict != "worse" for c in group))
    baseline, tables = result.comparisons[0].baseline, []
    for metric in result.directions:
        title = f"{titled(metric, result.directions)} against {baseline}"
        title += f" ({value_of(metric, values[baseline, metric])})"
        overall = [group[0] for (_, name), group in groups.items() if name == metric]
        lead = [
            [Cell(c.model), numeric(value_of(metric, values[c.model, metric]))] for c in overall
        ]
        tables.append(_changes(result, title, ["model", metric], lead, overall))
    for (model, metric), (_, *slices) in groups.items():
        title = f"{titled(metric, result.directions)} by slice: {model}"
        if len(slices) > _MOST_UNSORTED_SLICES:
            title, slices = f"{title}, clearest changes first", drops_first(slices)
        lead = [[Cell(slice_name(c.slice)), numeric(count(c.n))] for c in slices]
        tables += [_changes(result, title, ["slice", "rows"], lead, slices)] if slices else []
    return _answer(ranked, values), [
        *tables,
        _evidence([c for group in groups.values() for c in group]),
    ]


def drops_first(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return sorted(comparisons, key=lambda c: (c.verdict != "worse", c.p is None, c.p))


def verdict_word(comparison: Comparison) -> str:
    if not comparison.undefined:
        return comparison.verdict
    return "too small" if comparison.undefined.startswith("too small") else "undefined"


def _answer(groups: Sequence[Sequence[Comparison]], values: Values) -> list[str]:
    """A sentence for each model and metric, drops first; of many, their tally and the first."""
    lines, first = [_verdict(group, values) for group in groups[:_MOST_ANSWERS]], groups[0][0]
    if len(groups) > _MOST_ANSWERS:
        verdicts = Counter(verdict_word(group[0]) for group in groups)
        tally = ", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.items())
        return [f"{len(groups):,} comparisons with {first.baseline}: {tally}.", *lines]
    if len(groups) == 1 and first.verdict == "inconclusive" and first.detectable:
        drop = number(first.detectable)
        lines.append(f"Four times in five, these rows would catch a drop of {drop}.")
    return lines


def _verdict(group: Sequence[Comparison], values: Values) -> str:
    overall, *slices = group
    model, baseline, metric = overall.model, overall.baseline, overall.metric
    if overall.undefined:
        return f"{model} cannot be compared with {baseline} on {metric}: {overall.undefined}."
    line = f"{model} is {overall.verdict} than {baseline}"
    if overall.verdict == "inconclusive":
        line = f"{model} and {baseline} cannot be told apart"
    ours, theirs = (value_of(metric, values[name, metric]) for name in (model, baseline))
    line += f" on {metric}: {ours} against {theirs}."
    worse = [comparison for comparison in slices if comparison.verdict == "worse"]
    if worse and overall.verdict != "worse":
        where = slice_name(worse[0].slice) if len(worse) == 1 else counted(len(worse), "slice")
        line += f" But {model} is worse on {where}."
    return line


def _changes(
    result: Result,
    title: str,
    header: list[str],
    lead: list[list[Cell]],
    comparisons: Sequence[Comparison],
) -> Table:
    reach = max(abs(end or 0) for c in comparisons for end in (c.low, c.difference, c.high))
    body = []
    for cells, c in zip(lead, comparisons, strict=True):
        chart = Cell("")
        if c.low is not None and c.difference is not None and c.high is not None:
            chart = forest(c.low, c.difference, c.high, reach)
        verdict = verdict_word(c)
        body.append(
            [
                *cells,
                numeric(number(c.difference, "+")),
                numeric(span(c.low, c.high, "+")),
                chart,
                Cell(verdict, _TONES.get(verdict, "faint" if c.undefined else "plain")),
            ]
        )
    reasons = dict.fromkeys(c.undefined.partition(":")[0] for c in comparisons if c.undefined)
    notes = [f"No verdict: {reason}." for reason in reasons]
    return Table(title, [*header, "change", interval_name(result), "", "verdict"], body, notes)


def _evidence(comparisons: Sequence[Comparison]) -> Table:
    """The tests behind the verdicts, each named by whatever tells it from the others."""
    judged = [c for c in comparisons if c.p_adjusted is not None]
    if len(judged) > _MOST_UNSORTED_SLICES:
        judged = drops_first(judged)
    names = {
        "model": [c.model for c in judged],
        "metric": [c.metric for c in judged],
        "slice": [slice_name(c.slice) for c in judged],
    }
    keys = [key for key, column in names.items() if len(set(column)) > 1] or ["model"]
    body = [
        [
            *(Cell(names[key][at]) for key in keys),
            numeric(_p(c.p_adjusted or 0)),
            numeric(number(c.detectable)),
            Cell(c.method or "", "faint"),
        ]
        for at, c in enumerate(judged)
    ]
    notes = ["Detectable: the drop that these rows would catch 4 times in 5."]
    if len(judged) > 1:
        tests = f"{len(judged):,} tests"
        notes.append(f"Verdicts and p are Holm-corrected for {tests}; intervals are not.")
    return Table("Evidence", [*keys, "p", "detectable", "method"], body, notes, len(keys))


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
