"""Arrays among a function's arguments become a table, which is then read as a file is."""

from collections.abc import Mapping
from typing import Any

from evalkit.reading.arrays.arguments import (
    arrays_from_first_argument,
    table_alone,
    tables_extended,
    with_aligned_truth,
)


def as_tables(asked: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments to replace, so that the request has tables and names in place of arrays."""
    if asked.get("data") is not None:
        return tables_extended(asked, "data")
    changes = arrays_from_first_argument(asked)
    given = {**asked, **changes}
    alone = given["predictions"] is None
    changes |= table_alone(given) if alone else tables_extended(given, "predictions")
    return changes | with_aligned_truth(asked, given | changes)
