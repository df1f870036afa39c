"""Ranking in long form: a row for each query and item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.predictions import RANKING, Array, Output, Predictions
from evalkit.reading.convert.context import with_context
from evalkit.reading.convert.relevance import Judgements
from evalkit.reading.rows import Rows
from evalkit.schema import Model, Place, Schema
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column


def convert_runs(rows: Rows, schema: Schema) -> Predictions:
    """One row of the result for each judged query."""
    anchor = schema.anchor
    query, _ = _numbered(rows, schema.roles["query"])
    # The anchor comes first, so its queries have the lowest numbers.
    queries = int(query[anchor].max()) + 1
    rank = _ranked_items if schema.role("item") else _ranked_rows
    ideal, outputs = rank(rows, schema, query, queries)
    first = np.unique(query[anchor], return_index=True)[1]

    def by_query(place: Place) -> Column:
        """Weights, groups and slices describe whole queries."""
        if place.table != anchor:
            raise rows.tables[anchor].lacks(place.name, "to describe its queries")
        column = rows.column(place)
        codes = column.text_codes()
        if (changes := codes != codes[first][query[anchor]]).any():
            column.fail(changes, "{} differs from the query's first row. It must be one a query.")
        kept = first if column.rows is None else column.rows[first]
        return Column(column.table, column.position, kept)

    return with_context(Predictions(RANKING, ideal, outputs), by_query, schema)


def _ranked_items(
    rows: Rows, schema: Schema, query: dict[int, Array], queries: int
) -> tuple[Any, dict[str, Output]]:
    """The best order and each model's, from items that are looked up in the judgements."""
    anchor = schema.anchor
    item, items = _numbered(rows, schema.roles["item"], by_sorting=True)
    _refuse_second_judgement(
        rows.column(schema.roles["item"][0]), query[anchor] * items + item[anchor]
    )
    gains = rows.column(schema.truth[0]).numbers()
    judged = Judgements(queries, items, query[anchor], item[anchor], gains)
    outputs = {}
    for model in schema.models:
        place = model.places[0]
        asked, offered = query[place.table], item[place.table]
        score = _scores(rows, model)
        # Ties go to the later-sorting item, as in trec_eval.
        order = np.lexsort((-offered, -score, asked))
        order = order[asked[order] < queries]
        outputs[model.name] = judged.output(asked[order], offered[order], score[order])
    return judged.ideal(), outputs


def _ranked_rows(
    rows: Rows, schema: Schema, query: dict[int, Array], queries: int
) -> tuple[Any, dict[str, Output]]:
    """Rankings from rows that name no item, so that each table must have the truth."""
    truth = schema.truth[0]
    asked, gains = query[truth.table], rows.column(truth).numbers()
    judged = Judgements(queries, len(gains), asked, np.arange(len(gains)), gains)
    outputs = {}
    for model in schema.models:
        place = model.places[0]
        table, own_query, own_gains = rows.tables[place.table], query[place.table], gains
        if place.table != truth.table:
            if (at := table.find(truth.name)) is None:
                raise table.lacks(
                    truth.name, "for the truth", f"Name the items with {Flag('--item')}."
                )
            own_gains = rows.column(Place(place.table, at, truth.name)).numbers()
            if not np.array_equal(_sorted(asked, gains), _sorted(own_query, own_gains)):
                raise InputError(
                    f"{table.name} does not have the queries and relevances of "
                    f"{rows.tables[truth.table].name}. Name the items with {Flag('--item')}."
                )
        outputs[model.name] = judged.tied_output(own_query, _scores(rows, model), own_gains)
    return judged.ideal(), outputs


def _scores(rows: Rows, model: Model) -> Array:
    """Higher is better."""
    values = rows.column(model.places[0]).numbers()
    return -values if model.scale == "rank" else values


def _sorted(query: Array, gains: Array) -> Array:
    return np.stack([query, gains])[:, np.lexsort((gains, query))]


def _numbered(
    rows: Rows, places: Sequence[Place], by_sorting: bool = False
) -> tuple[dict[int, Array], int]:
    """For each table, its cells as numbers that all the tables share; and how many there are."""
    texts = [rows.column(place).keys for place in places]
    coded = pa.concat_arrays(texts).dictionary_encode()
    codes = to_numpy(coded.indices).astype(np.int64)
    if by_sorting:
        codes = np.argsort(to_numpy(pc.sort_indices(coded.dictionary)))[codes]
    parts = np.split(codes, np.cumsum([len(text) for text in texts])[:-1])
    return {p.table: part for p, part in zip(places, parts, strict=True)}, len(coded.dictionary)


def _refuse_second_judgement(items: Column, pairs: Array) -> None:
    again = np.ones(len(pairs), bool)
    again[np.unique(pairs, return_index=True)[1]] = False
    if again.any():
        items.fail(again, "the item {} is repeated for its query. Each pair must be judged once.")
