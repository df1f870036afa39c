"""The layout of `compare`."""

from collections.abc import Sequence

from evalkit.errors import counted
from evalkit.report.cells import count, forest, number, numeric, span, titled, value_of
from evalkit.report.document import Cell, Table, Tone
from evalkit.results import Comparison, Result, slice_name

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad"}
_MOST_ANSWERS = 6


def compare(result: Result) -> tuple[list[str], list[Table]]:
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in result.comparisons:
        groups.setdefault((comparison.model, comparison.metric), []).append(comparison)
    ranked = sorted(groups.values(), key=lambda group: all(c.verdict != "worse" for c in group))
    answer = [_verdict(group) for group in ranked[:_MOST_ANSWERS]]
    values = {(row.model, row.metric): row.value for row in result.results if row.slice is None}
    baseline, tables = result.details["baseline"], []
    for metric in result.directions:
        title = f"{titled(metric, result.directions)} against {baseline}"
        title += f" ({value_of(metric, values[baseline, metric])})"
        overall = [group[0] for (_, name), group in groups.items() if name == metric]
        lead = [
            [Cell(c.model), numeric(value_of(metric, values[c.model, metric]))] for c in overall
        ]
        tables.append(_table(result, title, ["model", metric], lead, overall))
    for (model, metric), (_, *slices) in groups.items():
        if len(slices) > 20:
            slices.sort(key=lambda c: (c.verdict != "worse", c.p is None, c.p))
        lead = [[Cell(slice_name(c.slice)), numeric(count(c.n))] for c in slices]
        title = f"{model} by slice: {titled(metric, result.directions)}"
        tables += [_table(result, title, ["slice", "rows"], lead, slices)] if slices else []
    last = tables[-1]
    legend = (
        "Verdicts and p are Holm-corrected over all comparisons; intervals are not. Detectable: "
        "the drop that these rows would catch 4 times in 5."
    )
    tables[-1] = Table(last.title, last.header, last.rows, [*last.notes, legend])
    return answer, tables


def _verdict(group: Sequence[Comparison]) -> str:
    overall, *slices = group
    model, baseline, metric = overall.model, overall.baseline, overall.metric
    if overall.undefined:
        return f"{model} cannot be compared with {baseline} on {metric}: {overall.undefined}."
    change = number(overall.difference, "+")
    line = f"{model} is {overall.verdict} than {baseline} on {metric} ({change})"
    if overall.verdict == "inconclusive":
        line = f"{model} and {baseline} cannot be told apart on {metric} ({change})"
    worse = [comparison for comparison in slices if comparison.verdict == "worse"]
    if worse and overall.verdict != "worse":
        where = slice_name(worse[0].slice) if len(worse) == 1 else counted(len(worse), "slice")
        line += f", but {model} is worse on {where}"
    return line + "."


def _table(
    result: Result,
    title: str,
    header: list[str],
    lead: list[list[Cell]],
    comparisons: Sequence[Comparison],
) -> Table:
    reach = max(abs(end or 0) for c in comparisons for end in (c.low, c.high))
    body = []
    for cells, c in zip(lead, comparisons, strict=True):
        small = (c.undefined or "").startswith("too small")
        verdict = c.verdict if not c.undefined else "too small" if small else "undefined"
        judged = c.low is not None and c.difference is not None and c.high is not None
        body.append(
            [
                *cells,
                numeric(number(c.difference, "+")),
                Cell(verdict, _TONES.get(verdict, "faint" if c.undefined else "plain")),
                numeric(span(c.low, c.high, "+")),
                numeric(_p(c.p_adjusted)),
                numeric(number(c.detectable) if judged else ""),
                forest(c.low or 0, c.difference or 0, c.high or 0, reach) if judged else Cell(""),
            ]
        )
    interval = f"{100 * result.details['level']:g}% interval"
    reasons = dict.fromkeys(c.undefined.partition(":")[0] for c in comparisons if c.undefined)
    notes = [f"Not judged: {reason}." for reason in reasons]
    return Table(
        title, [*header, "change", "verdict", interval, "p", "detectable", ""], body, notes
    )


def _p(value: float | None) -> str:
    return "" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"
