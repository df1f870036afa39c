"""Arrange each command's result as a Document: the answer first, then the evidence."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from evalkit.errors import counted, listed
from evalkit.findings import ColumnsRead, Findings
from evalkit.options import each
from evalkit.report.cells import MARKS, arrow_legend, with_arrow
from evalkit.report.document import MOST_ROWS, MOST_TABLES, Document, TextTable
from evalkit.report.layouts import applied, compare, describe, fitting, monitor, score, targets
from evalkit.report.layouts.shared import section_table
from evalkit.sections import Folds

_MOST_CUTS = 12

_LAYOUTS: dict[str, Callable[[Findings], tuple[list[str], list[TextTable]]]] = {
    "score": score.score,
    "compare": compare.compare,
    "threshold": fitting.threshold,
    "calibrate": fitting.calibrate,
    "prune": fitting.prune,
    "tune": fitting.tune,
    "apply": applied.apply,
    "monitor": monitor.monitor,
    "blend": applied.apply,
    "recipe": applied.recipe,
}


def document_of(result: Findings, most_rows: int | None = None, whole: str = "--json") -> Document:
    """Long tables are cut at `most_rows`, with a note that `whole` has all the rows."""
    if result.command == "metrics":
        return describe.metrics_document(list(result._metrics.values()), result.task)
    answer, tables = _LAYOUTS[result.command](result)
    tables[1:1] = targets.by_target(result)
    if sections := fitting.coverages_of(result):
        answer.insert(1, fitting.outcome(result))
        tables[1:1] = [fitting.by_part(result, section) for section in sections]
    tables += [section_table(section) for section in result.sections if section.title]
    tables = [table.shortened(most_rows or MOST_ROWS, whole) for table in tables if table.rows]
    if any(table.failed for table in tables[MOST_TABLES:]):
        tables.sort(key=lambda table: not table.failed)
    unranked = {name for name, facts in result._metrics.items() if not facts.ranks}
    ranking = {name: way for name, way in result.directions.items() if name not in unranked}
    shown = list(_with_legends(tables[:MOST_TABLES], ranking))
    if len(tables) > MOST_TABLES:
        note = f"The first {MOST_TABLES} of {len(tables):,} tables. {whole} has them all."
        shown[-1] = shown[-1].noting(note)
    facts, columns = _facts(result), _columns_read(result.read, result.task)
    return Document(answer, facts, shown, result.gates, result.notices, columns, result._provenance)


def _with_legends(
    tables: Iterable[TextTable], directions: Mapping[str, str]
) -> Iterator[TextTable]:
    """Explain each mark once, under the first table that uses it."""
    explained: set[str] = set()
    for table in tables:
        tones = {cell.tone for row in table.rows for cell in row}
        names = "\n".join([table.title, *table.header, *(row[0].text for row in table.rows)])
        ways = {way for name, way in directions.items() if with_arrow(name, directions) in names}
        marks = [f"{mark} {tone}" for tone, mark in MARKS.items() if tone in tones]
        fresh = [entry for entry in marks + arrow_legend(ways) if entry not in explained]
        explained.update(fresh)
        yield table.noting(", ".join(fresh), first=True) if fresh else table


def _columns_read(read: ColumnsRead, task: str) -> str:
    columns = [name for names in read.models.values() for name in names]
    # Where only a few are shown, one model's columns must not hide the other models.
    leading = [name for names in read.models.values() for name in names[:1] if len(columns) > 4]
    predictions = dict.fromkeys([*leading, *columns])
    noun = "value" if task == "values" else "prediction"
    parts = {"truth": read.truth, noun + "s" * (len(predictions) > 1): [*predictions]}
    parts |= {"weight": each(read.weight), "group": each(read.group)}
    return " · ".join(
        f"{part}: {listed(map(_short_name, names), 4, str)}"
        for part, names in parts.items()
        if names
    )


def _short_name(column: str) -> str:
    return f"{column[:37]}..." if len(column) > 40 else column or "(unnamed)"


def _facts(result: Findings) -> str:
    facts = [result.task]
    if result.positive is not None:
        facts.append(f"positive class {result.positive}")
    elif result.task == "multilabel":
        facts.append(counted(len(result.labels), "label"))
    elif result.labels:
        facts.append(counted(len(result.labels), "class", "classes"))
    ranking = result.task == "ranking"
    if result.command != "recipe":
        facts.append(
            counted(result.rows, "query", "queries") if ranking else counted(result.rows, "row")
        )
    first = next(iter(result.results), None)
    if first and first.targets:
        facts.append(f"mean over {counted(len(first.targets), 'target')}")
    if first and (per := first.per):
        facts.append(f"mean over {counted(per.groups + per.undefined, 'group')} of {per.column}")
    if runs := {row.model: row.runs.count for row in result.results if row.runs}:
        counts = sorted({runs.get(model, 1) for model in result.read.models})
        facts.append(f"mean of {' or '.join(map(str, counts))} runs")
    if folds := result.entries(Folds):
        facts.append(counted(len(folds), "fold"))
    return " · ".join([*facts, *_decision_facts(result)])


def _decision_facts(result: Findings) -> Iterator[str]:
    """The thresholds and prices used, without which a metric such as F1 cannot be read."""
    if len(cuts := set(result.thresholds.values())) == 1:
        yield f"cut at {_unrounded(*cuts)}"
    elif cuts:
        pairs = (
            f"{_short_name(model)}={_unrounded(cut)}" for model, cut in result.thresholds.items()
        )
        yield f"cut at {listed(pairs, _MOST_CUTS, str)}"
    if prices := [f"{cell}={_unrounded(price)}" for cell, price in result.prices.items()]:
        yield f"cost {','.join(prices)}"


def _unrounded(value: float | str) -> str:
    return _short_name(value) if isinstance(value, str) else str(value).removesuffix(".0")
