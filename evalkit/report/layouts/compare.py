"""The layout of `compare`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalkit.errors import counted
from evalkit.findings import Comparison, Findings, Row, Slice, is_band, slice_name, slicing_of
from evalkit.report.cells import (
    forest,
    interval_name,
    number,
    numeric,
    p_value,
    remarks,
    span,
    value_of,
    with_arrow,
)
from evalkit.report.document import MOST_ROWS, Cell, TextTable, Tone
from evalkit.report.layouts import leaderboard
from evalkit.report.layouts.many_classes import class_changes
from evalkit.report.layouts.shared import MOST_UNSORTED_SLICES, CellsByHeading, tabulate

_TONES: dict[str, Tone] = {"better": "good", "worse": "bad", "inconclusive": "plain"}
_TONES |= {"higher": "plain", "lower": "plain"}
_MOST_ANSWERS = 3


class _Reason(NamedTuple):
    """A few words beside a verdict, and what they mean."""

    words: str
    meaning: str


_MANY_TESTS = _Reason(
    "many tests", "among so many, an interval can exclude 0 by chance; the verdict allows for it"
)
_TESTS = {
    "sign_flips": _Reason("exact test", "on so few rows it decides, and an interval is rough"),
    "capped": _Reason("wild rows", "they widen the interval, so the test caps them"),
    "capped_runs": _Reason("worst runs", "they widen the interval, so the gate caps them"),
    "beyond_noise": _Reason(
        "beyond noise", "wild rows widen the interval, but the drop dwarfs the baseline's noise"
    ),
}
"""The methods whose p-value does not come from the interval."""

Values = Mapping[tuple[str, str], float | None]
"""The values on all rows, by model and metric."""


def compare(result: Findings) -> tuple[list[str], list[TextTable]]:
    groups: dict[tuple[str, str], list[Comparison]] = {}
    for comparison in result.comparisons:
        groups.setdefault((comparison.model, comparison.metric), []).append(comparison)
    values = result._overall
    ranked = sorted(groups.values(), key=lambda group: all(c.verdict != "worse" for c in group))
    tables = list(_on_all_rows(result, [group[0] for group in groups.values()], values))
    by_slice = _slice_columns(result)
    for (model, metric), (_, *slices) in groups.items():
        title = f"{with_arrow(metric, result.directions)} by slice: {model}"
        banded = all(is_band(comparison.slice) for comparison in slices)
        if len(slices) > (MOST_ROWS if banded else MOST_UNSORTED_SLICES):
            title, slices = f"{title}, clearest changes first", drops_first(slices)
        tables += [_changes(result, title, by_slice, slices)] if slices else []
    tables += class_changes(result)
    tables.append(_evidence([c for group in groups.values() for c in group]))
    answer = _answer(ranked, values, result.directions)
    if leaderboard.standings(result):
        return answer + leaderboard.answer(result), [leaderboard.table(result), *tables]
    return answer, tables


def _slice_columns(result: Findings) -> CellsByHeading[Comparison]:
    rows = {(row.model, row.metric, _key(row.slice)): row for row in result.results}

    def row(model: str, c: Comparison) -> Row:
        return rows[model, c.metric, _key(c.slice)]

    columns: dict[str, Callable[[Comparison], Cell | str | int | None]] = {
        "slice": lambda c: slice_name(c.slice),
        "rows": lambda c: c.n,
        "positives": lambda c: row(c.model, c).positives,
        "baseline": lambda c: numeric(value_of(c.metric, row(c.baseline, c).value)),
        "value": lambda c: numeric(value_of(c.metric, row(c.model, c).value)),
    }
    if result.results[0].positives is None:
        del columns["positives"]
    return columns


def _key(where: Slice) -> Hashable:
    """Two slicings of one column, such as age@2 and age@4, can name their slices alike."""
    return where and (slicing_of(where), *where.values())


def _on_all_rows(
    result: Findings, overall: Sequence[Comparison], values: Values
) -> Iterator[TextTable]:
    """A table of models for each metric or, for a lone candidate, one table of its metrics."""
    baseline, metrics = overall[0].baseline, dict.fromkeys(c.metric for c in overall)

    sds = {
        (row.model, row.metric): f"sd {number(row.runs.sd)}"
        for row in result.results
        if row.runs and row.runs.sd is not None and row.slice is None
    }

    def value(model: str, metric: str) -> Cell:
        sd = sds.get((model, metric))
        return replace(numeric(value_of(metric, values[model, metric])), beneath=sd or "")

    if len(overall) == len(metrics) > 1:
        by_metric: CellsByHeading[Comparison] = {
            "metric": lambda c: with_arrow(c.metric, result.directions),
            "baseline": lambda c: value(baseline, c.metric),
            "value": lambda c: value(c.model, c.metric),
        }
        yield _changes(result, f"{overall[0].model} against {baseline}", by_metric, overall)
        return
    for metric in metrics:
        title = f"{with_arrow(metric, result.directions)} against {baseline}"
        theirs = value(baseline, metric)
        title += f" ({remarks(('', theirs.text), ('', theirs.beneath))})"
        by_model: CellsByHeading[Comparison] = {
            "model": lambda c: c.model,
            metric: lambda c: value(c.model, c.metric),
        }
        yield _changes(result, title, by_model, [c for c in overall if c.metric == metric])


def drops_first(comparisons: Sequence[Comparison]) -> list[Comparison]:
    return sorted(comparisons, key=lambda c: (c.verdict != "worse", c.p is None, c.p))


def verdict_word(comparison: Comparison) -> str:
    if not comparison.undefined or comparison.verdict == "worse":
        return comparison.verdict
    if comparison.undefined.startswith("too small"):
        return "too small"
    return "undefined" if comparison.difference is None else "no verdict"


def missing_because(comparison: Comparison) -> str:
    return (comparison.undefined or "").replace("too small to judge: ", "only ")


def verdict_reason(c: Comparison, level: float | None) -> _Reason | None:
    """Why the verdict is not the one that the interval alone would suggest."""
    if c.undefined and c.verdict == "worse":
        return _Reason("no value", f"the baseline has one, but for this model {c.undefined}")
    inconclusive, test = c.verdict == "inconclusive", _TESTS.get(c.method or "")
    if c.low is None or c.high is None:
        return test
    if inconclusive == (c.low <= 0 <= c.high):
        return None
    return _MANY_TESTS if inconclusive and (c.p or 0) <= 1 - (level or 0) else test


def _answer(
    groups: Sequence[Sequence[Comparison]], values: Values, directions: Mapping[str, str]
) -> list[str]:
    """A sentence for each model and metric, drops first; of many, their tally and the first."""
    lines, first = [_verdict(group, values) for group in groups[:_MOST_ANSWERS]], groups[0][0]
    if len(groups) > _MOST_ANSWERS:
        verdicts = Counter(verdict_word(group[0]) for group in groups)
        tally = ", ".join(f"{n:,} {verdict}" for verdict, n in verdicts.items())
        return [f"{len(groups):,} comparisons with {first.baseline}: {tally}.", *lines]
    if len(groups) == 1 and first.verdict == "inconclusive" and first.detectable:
        move = "change" if directions[first.metric] == "none" else "drop"
        size = number(first.detectable)
        lines.append(f"Four times in five, these rows would catch a {move} of {size}.")
    return lines


def _verdict(group: Sequence[Comparison], values: Values) -> str:
    overall, *slices = group
    model, baseline, metric = overall.model, overall.baseline, overall.metric
    if overall.undefined and overall.verdict != "worse":
        return f"{model} cannot be compared with {baseline} on {metric}: {overall.undefined}."
    line = f"{model} is {overall.verdict} than {baseline}"
    if overall.verdict == "inconclusive":
        line = f"{model} and {baseline} cannot be told apart"
    ours, theirs = (value_of(metric, values[name, metric]) for name in (model, baseline))
    line += f" on {metric}: {ours} against {theirs}."
    worse = [comparison for comparison in slices if comparison.verdict == "worse"]
    if worse and overall.verdict != "worse":
        where = f"{slice_name(worse[0].slice)} ({counted(worse[0].n, 'row')})"
        where = where if len(worse) == 1 else counted(len(worse), "slice")
        line += f" But {model} is worse on {where}."
    return line


def _changes(
    result: Findings,
    title: str,
    leading: CellsByHeading[Comparison],
    comparisons: Sequence[Comparison],
) -> TextTable:
    reach: dict[str, float] = {}
    for c in comparisons:
        ends = (abs(end or 0) for end in (c.low, c.difference, c.high))
        reach[c.metric] = max(reach.get(c.metric, 0), *ends)

    def chart(c: Comparison) -> Cell:
        if c.low is None or c.difference is None or c.high is None:
            return Cell("")
        return forest(c.low, c.difference, c.high, reach[c.metric])

    def verdict(c: Comparison) -> Cell:
        word, reason = verdict_word(c), verdict_reason(c, result.level)
        return Cell(word, _TONES.get(word, "faint"), beneath=reason.words if reason else "")

    columns: CellsByHeading[Comparison] = {
        **leading,
        "change": lambda c: numeric(number(c.difference, "+")),
        interval_name(result): lambda c: numeric(span(c.low, c.high, "+")),
        "": chart,
        "verdict": verdict,
    }
    table = tabulate(title, comparisons, columns, verdict_notes(comparisons, result.level))
    header = list(columns)
    pairs = [interval_name(result), *(["positives", "value"] if "rows" in header else [])]
    tucked = [header.index(name) for name in pairs if name in header]
    return replace(table, tucked=tucked, failed=result._broke_a_gate(comparisons))


def verdict_notes(comparisons: Sequence[Comparison], level: float | None) -> list[str]:
    """A sentence for each cause of a missing verdict or interval, or of a surprising verdict."""

    def note(c: Comparison) -> str:
        if reason := verdict_reason(c, level):
            return f"{reason.words.capitalize()}: {reason.meaning}."
        if c.undefined:
            return f"No verdict: {missing_because(c)}."
        return "No interval: these rows cannot show how the difference varies." * (c.low is None)

    return list(filter(None, dict.fromkeys(map(note, comparisons))))


def _evidence(comparisons: Sequence[Comparison]) -> TextTable:
    """The tests behind the verdicts, each named by whatever tells it from the others."""
    judged = [c for c in comparisons if c.p_adjusted is not None]
    if len(judged) > MOST_UNSORTED_SLICES:
        judged = drops_first(judged)
    names: CellsByHeading[Comparison] = {
        "model": lambda c: c.model,
        "metric": lambda c: c.metric,
        "slice": lambda c: slice_name(c.slice),
    }
    keys = [key for key, name in names.items() if len(set(map(name, judged))) > 1] or ["model"]
    columns: CellsByHeading[Comparison] = {
        **{key: names[key] for key in keys},
        "p": lambda c: numeric(p_value(c.p_adjusted or 0)),
        "detectable": lambda c: c.detectable,
        "method": lambda c: Cell(c.method or "", "faint"),
    }
    notes = ["Detectable: the drop that these rows would catch 4 times in 5."]
    if len(judged) > 1:
        sliced = sum(c.slice is not None for c in judged)
        tests = counted(len(judged), "test")
        if 0 < sliced < len(judged):
            tests = (
                f"{counted(len(judged) - sliced, 'test')} overall and, apart, {sliced:,} in slices"
            )
        notes.append(f"Verdicts and p are Holm-corrected for {tests}; intervals are not.")
    return replace(tabulate("Evidence", judged, columns, notes), keys=len(keys))
