"""Open the tables before their Schema is inferred, and convert their rows afterwards."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalkit.errors import InputError, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, Names
from evalkit.predictions import BINARY, Array, Predictions
from evalkit.reading.convert.predictions import convert
from evalkit.reading.ids import Ids
from evalkit.reading.infer.printed import unwrapped
from evalkit.reading.request import ReadRequirements
from evalkit.reading.rows import Rows
from evalkit.reading.selection import conditions_of, select_rows_and_columns
from evalkit.schema import CUTOFF, SERIES, WHEN, Schema
from evalkit.tables.names import name_key
from evalkit.tables.opening import open_table
from evalkit.tables.source import Inputs, Source, source_of, sources_of

MODEL_OF_ROW = "model of row"
"""The key, in the data's extras, of the array that gives the number of each row's model."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An input as it was read: the values, the Schema that explains them, and any notices."""

    data: Predictions
    schema: Schema
    notices: tuple[Notice, ...] = ()
    features: Any = None
    """The features of a training or test table, as a DataFrame of floats and categories."""
    ids: Mapping[str, Any] = field(default_factory=dict)
    """Each column of the id, unchanged: a file's text as Arrow strings, or a DataFrame's values."""
    id_columns: Ids = ()
    """The ids of rows without a truth, kept to match them to the sample submission of --like."""
    index: Any = None
    """The rows' index, if they came from a DataFrame."""
    time: Mapping[str, Any] = field(default_factory=dict)
    """The column of --time, and a forecast's series, time and cutoff, in the form of the id's."""
    rows_left_out: int = 0
    model_numbers: Mapping[str, int] = field(default_factory=dict)
    """Each model's number under MODEL_OF_ROW. It is empty if all models have the same rows."""

    def by_model(self, data: Predictions) -> Iterator[Predictions]:
        """Yield `data` once if the models share their rows, or else each model with its own."""
        if not self.model_numbers:
            yield data
        cuts = self.schema.threshold
        for name, number in self.model_numbers.items():
            if len(rows := np.flatnonzero(data.extras[MODEL_OF_ROW] == number)):
                cut = cuts[name] if isinstance(cuts, Mapping) else cuts
                yield replace(data, models={name: data.models[name]}, threshold=cut).take(rows)

    def take(self, rows: Array) -> "Reading":
        """Some of the labelled rows."""

        def some(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {name: values.take(rows) for name, values in columns.items()}

        return replace(
            self,
            data=self.data.take(rows),
            features=None if self.features is None else self.features.iloc[rows],
            ids=some(self.ids),
            index=None if self.index is None else self.index[rows],
            time=some(self.time),
        )

    @property
    def id_names(self) -> tuple[str, ...]:
        return tuple(place.name for place in self.schema.ids)

    @property
    def positive(self) -> str | None:
        """The label of the positive class, if the task is binary and that is known."""
        known = self.data.task == BINARY and self.schema.classes.positive_known
        return self.data.labels[1] if known else None


def open_rows(
    sources: list[Source], layout: FileFormat, names: Collection[str], key: Names | None = None
) -> Rows:
    """Open the tables, and keep the rows and columns that --where and --ignore leave.

    `names` are the `name_key`s of likely columns, which tell a header from a title above it. `key`
    names the columns on which the tables are joined, if the user gave them.
    """
    check_unmatched(layout)
    if sum(str(source.path) == "-" for source in sources) > 1:
        raise InputError("Standard input ('-') can be read only once.")
    names = {*names, *(name_key(condition.column) for condition in conditions_of(layout.where))}
    rows = _opened(sources, layout, names)
    if any(source.run for source in sources):
        from evalkit.reading.parts import with_parts_as_one_table

        rows = with_parts_as_one_table(rows, layout, names, key)
    return select_rows_and_columns(rows, layout.where, layout.ignore, key)


def _opened(sources: list[Source], layout: FileFormat, names: Collection[str]) -> Rows:
    truth = sources[:1] if sources[0].model == "truth" else []
    files = sources[len(truth) :]
    # Only a name that starts with a year can be that of a hub's round.
    dated = [source for source in files if source.path and source.path.name[:4].isdigit()]
    if len(dated) > 1 and all(source.path and not source.model for source in files):
        from evalkit.reading.hub_files import rounds_as_one_table

        if hub := rounds_as_one_table(files, layout, names):
            tables = [open_table(source, layout, names) for source in truth]
            return Rows([*tables, hub[0]], [*truth, hub[1]])
    return Rows([open_table(source, layout, names) for source in sources], sources)


def check_unmatched(layout: FileFormat) -> None:
    if layout.unmatched not in ("refuse", "drop", "negative"):
        raise InputError(
            f"{Flag('--unmatched')} takes refuse, drop or negative, not {quoted(layout.unmatched)}."
        )


def all_sources(inputs: Inputs, columns: Columns) -> list[Source]:
    """The truth's file first, if there is one, and then the inputs."""
    truth = [] if columns.truth is None else [source_of(columns.truth, "--truth")]
    return [*(replace(source, model="truth") for source in truth), *sources_of(inputs)]


def open_predictions(
    inputs: Inputs,
    columns: Columns,
    layout: FileFormat,
    names: Collection[str],
    needs: ReadRequirements,
) -> Rows:
    """Open the tables, with printed cells such as `[0.3]` unwrapped to their bare values."""
    rows = open_rows(all_sources(inputs, columns), layout, names, needs.query or columns.id)
    of_classes = needs.first("decisions") is not None
    return rows.with_tables([unwrapped(table, columns, of_classes) for table in rows.tables])


def reading_of(rows: Rows, schema: Schema, notices: Iterable[Notice], keep_ids: bool) -> Reading:
    """A job that keeps the ids makes one prediction a row, and gets the mean of any runs."""
    if any(source.run for source in rows.sources):
        from evalkit.reading import runs

        data = runs.convert_with_runs(rows, schema)
        notices = [*notices, *runs.about_shared_files(rows)]
        if keep_ids:
            notices = [*notices, *runs.about_averages(data, schema)]
            data, schema = runs.averaged(data, schema)
    else:
        data = convert(rows, schema)
    if not all(source.path for source in rows.sources):
        data = _detached(data)
    reading = Reading(data, schema, (*rows.notices, *notices), rows_left_out=rows.left_out)
    return _with_ids(reading, rows) if keep_ids else reading


def _with_ids(reading: Reading, rows: Rows) -> Reading:
    """Keep the index, id and time as given, so that a job can write them beside its predictions."""
    anchor, times = reading.schema.anchor, map(reading.schema.role, (SERIES, WHEN, CUTOFF, "time"))
    index = rows.tables[anchor].index_of(rows.in_use[anchor])
    ids = [rows.column(place) for place in reading.schema.ids]
    return replace(
        reading,
        index=index,
        ids={column.name: column.as_given() for column in ids},
        id_columns=() if reading.schema.truth else ids,
        time={place.name: rows.column(place).as_given() for place in times if place},
    )


def own_copy(values: Any) -> Any:
    """Copy a view of the caller's array, which may change before a result's curves are drawn."""
    is_view = isinstance(values, np.ndarray) and values.dtype == float and not values.flags.owndata
    return values.copy(order="K") if is_view else values


def _detached(data: Predictions) -> Predictions:
    return replace(
        data,
        truth=own_copy(data.truth),
        models={
            name: replace(
                output, scores=own_copy(output.scores), confidence=own_copy(output.confidence)
            )
            for name, output in data.models.items()
        },
        weights=own_copy(data.weights),
        extras={name: own_copy(values) for name, values in data.extras.items()},
    )
