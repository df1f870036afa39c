"""Arrays among a function's arguments become a table, which is then read as a file is."""

from collections.abc import Mapping
from typing import Any

from evalkit.reading.arrays.arguments import (
    add_arrays_to_tables,
    arrays_as_table,
    arrays_from_first_argument,
    quantiles_by_level,
    with_aligned_truth,
)


def as_tables(asked: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments to replace, so that the request has tables and names in place of arrays."""
    if asked.get("data") is not None:
        return add_arrays_to_tables(asked, "data")
    changes = arrays_from_first_argument(asked)
    changes |= quantiles_by_level({**asked, **changes})
    given = {**asked, **changes}
    alone = given["predictions"] is None
    changes |= arrays_as_table(given) if alone else add_arrays_to_tables(given, "predictions")
    return changes | with_aligned_truth(asked, given | changes)
