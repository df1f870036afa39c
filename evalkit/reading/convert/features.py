"""Features as the DataFrame that estimators are fitted on."""

from typing import Any

import pandas as pd

from evalkit.reading.rows import Rows
from evalkit.schema import Schema
from evalkit.tables.column import Column
from evalkit.tables.names import tidy
from evalkit.tables.numbers import without_point_zero


def feature_frame(rows: Rows, schema: Schema) -> pd.DataFrame:
    """Floats and categories, with NaN for gaps."""
    return pd.DataFrame(
        {
            name: _categories(rows.column(place)) if categorical else rows.column(place).numbers()
            for name, place, categorical in schema.features
        }
    )


def _categories(column: Column) -> Any:
    # One gap makes pandas write the code 20 as 20.0.
    labels = column.coded(lambda text: without_point_zero(tidy(text)))
    names = sorted(map(str, labels.spellings))
    codes = labels.positions({name: at for at, name in enumerate(names)})
    return pd.Categorical.from_codes(codes, names)
