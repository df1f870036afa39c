"""Lists of items and rankings in long form, which are held in SciPy's sparse arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.predictions import MULTILABEL, RANKING, Array, Output, Predictions
from evalkit.reading.convert.context import with_context
from evalkit.reading.convert.outputs import model_output
from evalkit.reading.rows import Rows
from evalkit.schema import Classes, Model, Place, Schema
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import class_finder


class Judgements:
    """The relevant items of each query. Queries and items are numbers below the two counts."""

    def __init__(self, queries: int, items: int, query: Array, item: Array, gain: Array) -> None:
        self.queries, self.items = queries, max(items, 1)
        relevant = gain > 0
        self.pairs, first = np.unique((query * self.items + item)[relevant], return_index=True)
        self.gains = gain[relevant][first]

    def ideal(self) -> Any:
        """Each query's relevances, from the highest down."""
        query = self.pairs // self.items
        order = np.lexsort((-self.gains, query))
        return self._by_rank(query, self.gains[order])

    def output(self, query: Array, item: Array, score: Array | None = None) -> Output:
        """The relevance at each rank of a run that is ordered by query, then by rank."""
        pairs, first = np.unique(query * self.items + item, return_index=True)
        _, ranked, judged = np.intersect1d(pairs, self.pairs, True, return_indices=True)
        # A repeated item takes its slot and earns nothing.
        gains = np.zeros(len(query))
        gains[first[ranked]] = self.gains[judged]
        unordered = None
        if score is not None:
            within = query[1:] == query[:-1]
            tied = within & (score[1:] == score[:-1])
            if (tied & (gains[1:] != gains[:-1])).any():
                unordered = self.tied_output(query, score, gains)
                if np.array_equal(tied, within):
                    # No score sets two items apart, so the order would be that of the names alone.
                    return unordered
        return Output(self._by_rank(query, gains), unordered=unordered)

    def tied_output(self, query: Array, score: Array, gain: Array) -> Output:
        """The rankings of rows that carry their own relevance, and whose ties have no order."""
        order = np.lexsort((-gain, -score, query))
        query, score, gain = query[order], score[order], gain[order]
        starts = np.flatnonzero(np.r_[True, (query[1:] != query[:-1]) | (score[1:] != score[:-1])])
        sizes = np.zeros(len(query), np.int64)
        sizes[starts] = np.diff(starts, append=len(query)) * (gain[starts] > 0)
        return Output(self._by_rank(query, gain), ties=self._by_rank(query, sizes))

    def _by_rank(self, query: Array, gains: Array) -> Any:
        rank = np.arange(len(query)) - np.searchsorted(query, query)
        hit = gains > 0
        shape = (self.queries, int(rank.max(initial=0)) + 1)
        return csr_array((gains[hit], (query[hit], rank[hit])), shape=shape)


def convert_lists(rows: Rows, schema: Schema) -> Predictions:
    truth, classes = rows.column(schema.truth[0]), schema.classes
    if not schema.models[0].holds_labels:
        outputs = {model.name: model_output(rows, schema, model) for model in schema.models}
        return Predictions(MULTILABEL, _matrix(truth, classes).toarray(), outputs, classes.labels)
    models = {model.name: rows.column(model.places[0]) for model in schema.models}
    if schema.task == MULTILABEL:
        outputs = {name: Output(decisions=_matrix(c, classes)) for name, c in models.items()}
        return Predictions(MULTILABEL, _matrix(truth, classes), outputs, classes.labels)
    return _rankings(truth, models)


def _matrix(column: Column, classes: Classes) -> Any:
    """A sparse matrix with 1 where a row has a label."""
    rows, items = column.items
    coded, width = items.dictionary_encode(), len(classes.labels)
    find = class_finder(classes.order)
    numbers = [classes.order.get(find(text), -1) for text in coded.dictionary.to_pylist()]
    labels = np.array(numbers, dtype=np.int64)[to_numpy(coded.indices)]
    if (unknown := labels < 0).any():
        column.fail(int(rows[unknown.argmax()]), f"{{}} has a label that {Flag('--labels')} lacks.")
    row, label = np.divmod(np.unique(rows * width + labels), width)
    return csr_array((np.ones(len(row), np.int8), (row, label)), shape=(column.size, width))


def _rankings(truth: Column, models: dict[str, Column]) -> Predictions:
    rows, items = zip(*(column.items for column in (truth, *models.values())), strict=True)
    coded = pa.concat_arrays(items).dictionary_encode()
    codes = np.split(to_numpy(coded.indices).astype(np.int64), np.cumsum([*map(len, rows)])[:-1])
    judged = Judgements(truth.size, len(coded.dictionary), rows[0], codes[0], np.ones(len(rows[0])))
    runs = zip(models, rows[1:], codes[1:], strict=True)
    outputs = {name: judged.output(row, item) for name, row, item in runs}
    return Predictions(RANKING, judged.ideal(), outputs)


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
    """A model's scores, with ranks negated so that higher is always better."""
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
