"""A result as one HTML page that needs nothing else."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evalkit.findings import Findings
from evalkit.report.cells import first_failures
from evalkit.report.charts import charts_of
from evalkit.report.charts.figures import in_rows, inline_svg
from evalkit.report.document import TextTable, harmless
from evalkit.report.layouts import document_of
from evalkit.report.layouts.shared import full_tables
from evalkit.report.render.html import table_html, within_budget
from evalkit.report.wrapping import cell_len, split_to_fit

# A printed page cannot scroll, and holds this many characters across.
_TABLE_WIDTH = 110
_TEXT_WIDTH = 24
_MOST_NOTICES = 20


def to_page(result: Findings) -> str:
    document = document_of(result)
    figures = [
        {
            "chart": chart,
            "wide": len(row) == 1,
            "svg": Markup(
                inline_svg(chart, max(c.height for c in row), len(row) == 1, f"{at}.{side}")
            ),
        }
        for at, row in enumerate(in_rows(charts_of(result)))
        for side, chart in enumerate(row)
    ]
    tables = [
        (table, [Markup(table_html(part)) for part in _parts(table)])
        for table in within_budget(document.tables)
    ]
    audit = full_tables(document.provenance) if document.provenance else []
    environment = Environment(
        loader=PackageLoader("evalkit.report", "render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_without_controls,
    )
    return environment.get_template("page.html").render(
        command=result.command,
        document=document,
        figures=figures,
        tables=tables,
        provenance=[(table, [Markup(table_html(table))]) for table in audit],
        first_failures=first_failures,
        most_notices=_MOST_NOTICES,
    )


def _without_controls(value: Any) -> Any:
    return harmless(value) if type(value) is str else value


def _parts(table: TextTable) -> Iterator[TextTable]:
    """As many tables as it takes, each with the key columns and some of the others."""

    def width(at: int) -> int:
        texts = [table.header[at], *(t for r in table.rows for t in (r[at].text, r[at].beneath))]
        return min(max(map(cell_len, texts)), _TEXT_WIDTH) + 2

    keys, widths = list(range(table.keys)), list(map(width, range(len(table.header))))
    others = range(table.keys, len(widths))
    for part in split_to_fit(
        keys, others, lambda part: sum(widths[at] for at in part) <= _TABLE_WIDTH
    ):
        rows = [[row[at] for at in part] for row in table.rows]
        yield replace(table, header=[table.header[at] for at in part], rows=rows)
