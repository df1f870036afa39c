"""The layout of `monitor`: each metric beside its promise, on all rows and then over time."""

from collections.abc import Iterator, Sequence

from evalkit.errors import counted
from evalkit.findings import ESTIMATED, GIVEN, Findings, Row, slicing_of
from evalkit.report.cells import count, number, numeric, value_of, with_arrow
from evalkit.report.document import MOST_ROWS, Cell, TextTable
from evalkit.sections import Expected

Periods = dict[str, list[Row]]
_FAILED_NOTE = "! broke a gate."
_ESTIMATE_NOTE = "~ is estimated, as the truth has not come."


def monitor(result: Findings) -> tuple[list[str], list[TextTable]]:
    promised = {entry.metric: entry.value for entry in result.entries(Expected)}
    overall = [row for row in result.results if row.slice is None]
    tables = [
        _over_time(result, by, periods, promised) for by, periods in by_period(result).items()
    ]
    return [_verdict(result, overall, promised)], [_overall(result, overall, promised), *tables]


def by_period(result: Findings) -> dict[str, Periods]:
    """For each slicing, the rows of each of its slices, in order."""
    found: dict[str, Periods] = {}
    for row in result.results:
        if row.slice:
            name = ", ".join(value or "(empty)" for value in row.slice.values())
            found.setdefault(",".join(slicing_of(row.slice)), {}).setdefault(name, []).append(row)
    return found


def _known(rows: Sequence[Row], metric: str, *bases: str) -> Row | None:
    own = (row for basis in bases for row in rows if (row.metric, row.basis) == (metric, basis))
    return next((row for row in own if row.value is not None), None)


def _verdict(result: Findings, rows: Sequence[Row], promised: dict[str, float]) -> str:
    broken = [metric for gate in result.gates for _, metric, _ in gate.failed_on]
    for metric in (*broken, *result.directions):
        if row := _known(rows, metric, GIVEN, ESTIMATED):
            verb = "is estimated at" if row.basis == ESTIMATED else "is"
            against = f", against a promise of {number(promised.get(metric))}" * (
                metric in promised
            )
            return (
                f"{metric} {verb} {value_of(metric, row.value)} on {counted(row.n, 'row')}{against}"
            )
    return f"Nothing can be measured on these {counted(result.rows, 'row')} until they have a truth"


def _cell(result: Findings, row: Row | None, marked: bool = False) -> Cell:
    if row is None:
        return numeric("-", "faint")
    text = "~" * (marked and row.basis == ESTIMATED) + value_of(row.metric, row.value)
    return numeric(f"! {text}", "bad") if result._broke_a_gate([row]) else numeric(text)


def _overall(result: Findings, rows: Sequence[Row], promised: dict[str, float]) -> TextTable:
    bases = {"observed": GIVEN, "estimated": ESTIMATED}
    bases = {name: basis for name, basis in bases.items() if any(r.basis == basis for r in rows)}

    def cells(metric: str) -> Iterator[Cell]:
        yield Cell(with_arrow(metric, result.directions))
        yield numeric(number(promised[metric])) if metric in promised else _cell(result, None)
        for basis in bases.values():
            row = _known(rows, metric, basis)
            judged = row is _known(rows, metric, GIVEN, ESTIMATED)
            yield _cell(result, row) if judged or not row else numeric(value_of(metric, row.value))
            yield numeric(count(row.n) if row else "", "faint")

    header = ["metric", "promised", *(text for name in bases for text in (name, "rows"))]
    reasons: dict[str, list[str]] = {}
    for row in rows:
        if row.undefined and row.basis == GIVEN:
            reasons.setdefault(row.undefined, []).append(row.metric)
    notes = [f"{', '.join(metrics)}: {why}." for why, metrics in reasons.items()]
    notes += [_FAILED_NOTE] * any(gate.failed_on for gate in result.gates)
    return TextTable("", header, [[*cells(metric)] for metric in result.directions], notes)


def _sizes(rows: Sequence[Row]) -> tuple[int, int]:
    """A period's rows, and those behind its given values that need a truth."""
    size = max(row.n for row in rows)
    counts = [row.n for row in rows if row.basis == GIVEN and row.n < size]
    return size, max(counts, default=0 if any(row.basis == ESTIMATED for row in rows) else size)


def _over_time(
    result: Findings, by: str, periods: Periods, promised: dict[str, float]
) -> TextTable:
    every = [row for rows in periods.values() for row in rows]
    metrics = [metric for metric in result.directions if _known(every, metric, GIVEN, ESTIMATED)]
    shown = {
        name: [_known(rows, metric, GIVEN, ESTIMATED) for metric in metrics]
        for name, rows in periods.items()
    }
    sizes = {name: _sizes(rows) for name, rows in periods.items()}
    # A value that rests on a period's first few labels must not pass for that of all its rows.
    counts = ["rows", "observed"][: 1 + any(0 < some < size for size, some in sizes.values())]
    lines = [
        [
            Cell(name),
            *(numeric(count(size)) for size in sizes[name][: len(counts)]),
            *(_cell(result, row, marked=True) for row in rows),
        ]
        for name, rows in shown.items()
    ]
    # A long table is cut at its end, and the latest periods matter most.
    if len(lines) >= MOST_ROWS:
        lines.reverse()
    if promised:
        values = (numeric(number(promised[m]) if m in promised else "", "faint") for m in metrics)
        lines.insert(0, [Cell("promised", "faint"), *(numeric("") for _ in counts), *values])
    estimates = any(row and row.basis == ESTIMATED for rows in shown.values() for row in rows)
    header = [by, *counts, *(with_arrow(metric, result.directions) for metric in metrics)]
    failed = result._broke_a_gate(every)
    return TextTable(f"By {by}", header, lines, [_ESTIMATE_NOTE] * estimates, failed=failed)
