"""The formats that programs read: JSON, CSV, bare values and JUnit XML."""

import csv
import io
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from evalkit.findings import SELECTED, Findings, flattened, slice_name
from evalkit.report.cells import first_failures
from evalkit.report.document import harmless
from evalkit.report.layouts import document_of
from evalkit.report.layouts.fitting import honest_basis

_MOST_JUNIT_FAILURES = 100


def to_json(report: Mapping[str, Any]) -> str:
    import json

    return json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def to_csv(report: Mapping[str, Any]) -> str:
    """A report's main rows, which for most commands are its results."""
    main_rows = {"compare": "comparisons", "metrics": "metrics", "inspect": "columns"}
    rows = report[main_rows.get(report["command"], "results")]
    rows = [flattened(row) | _gate_columns(report.get("gates", ())) for row in rows]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_spreadsheet_cell, rows[0]))
    writer.writerows([_spreadsheet_cell(value) for value in row.values()] for row in rows)
    return text.getvalue()


def _gate_columns(gates: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The run's gates, which every row repeats so that the file stays one table."""
    return {
        column: "; ".join(gate["rule"] for gate in gates if gate["passed"] == passed)
        for column, passed in (("gates_passed", True), ("gates_failed", False))
        if gates
    }


def _spreadsheet_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(value, Mapping):
        value = slice_name(value)
    elif isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + harmless(value)


def to_values(result: Findings) -> str:
    """One number a line, for the metrics asked for; `nan` where one is undefined."""
    values: Sequence[float | None]
    if result.command == "compare":
        values = [c.difference for c in result.comparisons if c.metric in result._asked]
    else:
        rows = [row for row in result.results if row.metric in result._asked]
        if result.method:
            rows = [
                row for row in rows if (row.role, row.basis) == (SELECTED, honest_basis(result))
            ]
        # Where `monitor` has both a given value and an estimate, the one that counts comes first.
        alike = groupby(rows, lambda row: (row.model, row.metric, id(row.slice)))
        values = [next(same).value for _, same in alike]
    return "".join(f"{'nan' if value is None else value}\n" for value in values)


def to_junit(result: Findings) -> str:
    """A test case for each gate, and the answer as the suite's output."""
    from xml.etree import ElementTree

    name = f"evalkit {result.command}"
    totals = {
        "name": name,
        "tests": str(len(result.gates) or 1),
        "failures": str(sum(not gate.passed for gate in result.gates)),
        "errors": "0",
        "skipped": "0" if result.gates else "1",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    if result._provenance:
        properties = ElementTree.SubElement(suite, "properties")
        for key, text in result._provenance.properties():
            ElementTree.SubElement(properties, "property", name=harmless(key), value=harmless(text))
    if not result.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name="gates")
        ElementTree.SubElement(case, "skipped", message="No gate was given, so none was checked.")
    for gate in result.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=harmless(gate.rule))
        if not gate.passed:
            message = harmless(" ".join(first_failures(gate, 1)))
            failure = ElementTree.SubElement(case, "failure", message=message, type="gate")
            failure.text = "\n".join(map(harmless, first_failures(gate, _MOST_JUNIT_FAILURES)))
    document = document_of(result)
    passes = (f"PASS {gate.rule} ({gate.closest})" for gate in document.passed)
    answer = map(harmless, [*document.answer, document.facts, document.columns, *passes])
    ElementTree.SubElement(suite, "system-out").text = "\n".join(answer)
    if result.notices:
        messages = (harmless(notice.message) for notice in result.notices)
        ElementTree.SubElement(suite, "system-err").text = "\n".join(messages)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
