"""Ranking in long form: a row for each query and item."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalkit.errors import InputError, counted, quoted
from evalkit.predictions import RANKING, Array, Predictions
from evalkit.reading.context import context_cells, with_context
from evalkit.reading.joining import Cell, settle_missing
from evalkit.reading.models import ModelColumns
from evalkit.reading.needs import ReadRequirements
from evalkit.reading.relevance import Judgements
from evalkit.reading.sheets import Sheet, Sheets
from evalkit.results import Notice
from evalkit.tables.arrow import to_numpy
from evalkit.tables.column import Column
from evalkit.tables.names import name_key


def read_runs(
    sheets: Sheets, models: Sequence[ModelColumns], needs: ReadRequirements, drop_missing: bool
) -> tuple[Predictions, list[Notice]]:
    """One row of the result for each judged query."""
    anchor, notices = sheets.anchor, []
    for sheet in sheets.all:
        required: list[Cell] = [(sheet, sheet.roles[role], "text") for role in ("query", "item")]
        required += [(sheet, at, None) for m in models if m.sheet is sheet for at in m.positions]
        if sheet is anchor:
            required += [(sheet, at, None) for at in sheet.truth]
            required += [cell for cell in context_cells(sheets, needs) if cell[0] is sheet]
        notices += settle_missing([sheet], required, drop_missing)
    query, _ = _numbered(sheets.all, "query")
    item, items = _numbered(sheets.all, "item", by_sorting=True)
    # The anchor comes first, so its queries have the lowest numbers.
    queries = int(query[anchor].max()) + 1
    _refuse_second_judgement(anchor, query[anchor] * items + item[anchor])
    judged = Judgements(queries, items, query[anchor], item[anchor], sheets.truth[0].numbers())

    outputs = {}
    for model in models:
        column, asked, offered = model.columns[0], query[model.sheet], item[model.sheet]
        # Ties go to the later-sorting item, as in trec_eval.
        order = np.lexsort((-offered, -column.numbers(), asked))
        order = order[asked[order] < queries]
        outputs[model.name] = judged.output(asked[order], offered[order])
        notices += _coverage(model.name, column, asked, queries)
    data = Predictions(RANKING, judged.ideal(), outputs)
    return _with_query_context(data, sheets, needs, query[anchor]), notices


def _numbered(
    sheets: Sequence[Sheet], role: str, by_sorting: bool = False
) -> tuple[dict[Sheet, Array], int]:
    """A column's cells as numbers that all the tables share, and how many there are."""
    texts = [sheet.column(sheet.roles[role]).text() for sheet in sheets]
    coded = pa.concat_arrays(texts).dictionary_encode()
    codes = to_numpy(coded.indices).astype(np.int64)
    if by_sorting:
        codes = np.argsort(to_numpy(pc.sort_indices(coded.dictionary)))[codes]
    parts = np.split(codes, np.cumsum([len(text) for text in texts])[:-1])
    return dict(zip(sheets, parts, strict=True)), len(coded.dictionary)


def _refuse_second_judgement(sheet: Sheet, pairs: Array) -> None:
    again = np.ones(len(pairs), bool)
    again[np.unique(pairs, return_index=True)[1]] = False
    if again.any():
        sheet.column(sheet.roles["item"]).fail(
            again, "the item {} is repeated for its query. Each pair must be judged once."
        )


def _coverage(model: str, column: Column, asked: Array, queries: int) -> list[Notice]:
    present = np.unique(asked)
    unjudged = int((present >= queries).sum())
    lacking = queries - (len(present) - unjudged)
    if lacking == queries:
        raise InputError(
            f"{column.table.name} has none of the judged queries. They are matched as text."
        )
    found = []
    if lacking:
        count = counted(lacking, "judged query", "judged queries")
        found.append(Notice("missing_queries", f"{model} ranks nothing for {count}, scored 0."))
    if unjudged:
        count = counted(unjudged, "query", "queries")
        found.append(Notice("unjudged_queries", f"Left out {count} of {model} with no judgements."))
    if name_key(column.name) in ("rank", "position"):
        message = f"Higher values of {quoted(column.name)} come first. Negate it if 1 is the top."
        found.append(Notice("rank_as_score", message))
    return found


def _with_query_context(
    data: Predictions, sheets: Sheets, needs: ReadRequirements, query: Array
) -> Predictions:
    """Weights, groups and slices describe whole queries."""
    anchor = sheets.anchor
    first = np.unique(query, return_index=True)[1]
    described = [*filter(None, map(sheets.role, ("weight", "group"))), *map(sheets.slice, needs.by)]
    for column in described:
        if column.table is not anchor.table:
            raise anchor.table.lacks(column.name, "to describe its queries")
        codes = column.text_codes()
        if (changes := codes != codes[first][query]).any():
            column.fail(changes, "{} differs from the query's first row. It must be one a query.")
    anchor.rows = first if anchor.rows is None else anchor.rows[first]
    return with_context(data, replace(sheets, predictions=[]), needs)
