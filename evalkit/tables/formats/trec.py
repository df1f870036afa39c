"""Rankings and relevance judgements, as trec_eval and BEIR read them."""

from collections.abc import Collection, Iterator

from evalkit.errors import InputError, counted, quoted
from evalkit.options import FileFormat
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.formats.records import text_lines
from evalkit.tables.formats.spelt import Row, SpeltTable
from evalkit.tables.names import BOM
from evalkit.tables.source import Content

_QUERY_AND_ITEM = {"query": 0, "item": 1}


class RunTable(SpeltTable):
    """The score alone orders a query's items, so the rank and the run's tag are left out."""

    fixed_roles = _QUERY_AND_ITEM

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        rows = _rows(content, "query Q0 item rank score tag", "y_pred", at=4)
        super().__init__(content.name, rows, layout)


class JudgementTable(SpeltTable):
    fixed_roles = _QUERY_AND_ITEM

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        rows = _rows(content, "query 0 item relevance", "y_true", at=3)
        super().__init__(content.name, rows, layout)


class BeirTable(DelimitedTable):
    fixed_roles = _QUERY_AND_ITEM


def _rows(content: Content, shape: str, figure: str, at: int) -> Iterator[Row]:
    """Each line's query and item, and its field `at` under the name `figure`."""
    width = len(shape.split())
    for number, line in enumerate(text_lines(content), 1):
        fields = line.lstrip(BOM).split()
        if len(fields) == width:
            yield number, {"query": fields[0], "item": fields[2], figure: fields[at]}
        elif fields:
            raise InputError(
                f"{content.name}, line {number}: {counted(len(fields), 'field')} where TREC has "
                f"{width} ({shape}): {quoted(line.strip())}. Mend or remove the line."
            )
