"""The part that each column of a long table plays."""

from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import Array
from evalkit.reading.infer.column_names import FOLD_OR_TIME, read_name
from evalkit.reading.infer.stacks import surely_names_models
from evalkit.tables.column import Column
from evalkit.tables.names import is_unnamed, looks_like_id, name_key
from evalkit.tables.table import Table

_TRUTHS = ("y_true", "oracle_value", "observation", "observed", "true_value", "y")
_VALUES = ("value", "values", "quantile_value", ".pred_quantile")


def type_column(table: Table) -> int | None:
    """Hubverse's `output_type`, or the `type` beside a `quantile` in the hubs that came before."""
    at = table.find("output_type")
    if at is None and None not in (table.find("quantile"), table.find("type")):
        at = table.find("type")
        assert at is not None
        kinds = {cell.casefold() for cell in table.preview(at).cells}
        return at if kinds & {"point", "quantile"} else None
    return at


def output_types(table: Table) -> dict[str, Array]:
    """The rows of each output type, if the table says which each row has."""
    if (at := type_column(table)) is None:
        return {}
    return Column(table, at).categories(str.casefold).members()


def truth_columns(table: Table, columns: Columns) -> list[int]:
    """The columns that may be the truth, by their names. A hub's `target` is text, and is none."""
    if given := each(columns.y_true):
        return [at for name in given if (at := table.find(str(name))) is not None]
    for name in _TRUTHS:
        if (at := table.find(name)) is not None:
            return [at]
    numeric = [at for at in range(len(table.header)) if table.preview(at).numeric]
    for kind in ("truth", "weak truth"):
        names = ((at, read_name(table.header[at])) for at in numeric)
        if found := [at for at, name in names if name.kind == kind and not name.qualified]:
            return [at for at in found if not _describes_rows(table.header[at])]
    return []


def _describes_rows(name: str) -> bool:
    return looks_like_id(name) or bool(FOLD_OR_TIME.fullmatch(name_key(name)))


def _names_values(name: str) -> bool:
    said = read_name(name)
    predicts = (said.kind == "prediction" or said.names_method) and not said.qualified
    return predicts and not (_describes_rows(name) or surely_names_models(name))


@dataclass(frozen=True)
class Parts:
    """Columns by their positions."""

    values: list[int]
    """The quantiles' values: one column, or one for each model."""
    truth: list[int]
    model: int | None
    naming: list[int]
    """What names a forecast, the model included."""
    measures: list[int]
    """Other columns of fractions, which name a forecast only if the rest are not enough."""

    @classmethod
    def of(cls, table: Table, level: int, columns: Columns) -> "Parts":
        header, truth = table.header, truth_columns(table, columns)
        taken = {level, type_column(table), *truth}
        free = [at for at, name in enumerate(header) if at not in taken and not is_unnamed(name)]
        model = next((at for at in free if surely_names_models(header[at])), None)
        if columns.model is not None:
            model = table.find(str(columns.model))
        elif model is not None and table.preview(model).fractional:
            model = None
        numeric = [at for at in free if at != model and not table.preview(at).wordy]
        fractional = [at for at in numeric if table.preview(at).fractional]
        if each(columns.y_pred):
            values = table.select(columns.y_pred or (), "--y-pred", {*range(len(header))} - {*free})
        else:
            values = [at for at in numeric if name_key(header[at]) in _VALUES]
            values = values or [at for at in numeric if _names_values(header[at])] or fractional
        rest = [at for at in free if at not in values]
        measures = [at for at in rest if at in fractional]
        return cls(values, truth, model, [at for at in rest if at not in measures], measures)

    def require_values(self, table: Table) -> None:
        if not self.values:
            raise InputError(
                f"{table.name} has a row for each quantile. Name the column of their values with "
                f"{Flag('--y-pred')}. It has {listed(table.header, 12)}."
            )


def names_no_forecast(column: Column, levels: Array) -> bool:
    """Whether a column only numbers the rows, or only spells the level another way."""
    codes = column.group_codes()
    if looks_like_id(column.name) and np.bincount(codes).max() == 1:
        return True
    level_of = np.empty(int(codes.max()) + 1)
    level_of[codes] = levels
    return bool((level_of[codes] == levels).all())
