"""The columns that are no models, though they hold numbers or classes."""

from collections.abc import Sequence

from evalkit.errors import quoted
from evalkit.reading.evidence import Field
from evalkit.reading.infer import column_names, relations
from evalkit.reading.infer.column_names import CENTRES, read_name
from evalkit.tables.names import looks_like_id, name_key

_COLUMNS_FOR_UNNAMED_ERRORS = 12
"""Any column is tried as the error of any other only in a table as narrow as this."""


def describes_rows(field: Field) -> str | None:
    """Why the name makes a column an id, a fold, a time or a setting, if its cells agree."""
    key, name = name_key(field.name), read_name(field.name)
    if name.predicts:
        return None
    if looks_like_id(field.name) and not field.holds_fractions:
        return "named as an id"
    if key in column_names.COUNTERS and field.holds_numbers and relations.is_row_counter(field):
        return "counts the rows"
    if column_names.FOLD_OR_TIME.fullmatch(key) and not field.holds_fractions:
        return "named as a fold or a time"
    if key in column_names.TIMES:
        return "named as a time"
    if column_names.TUNING_PARAMETER.fullmatch(key):
        return "named as a tuning parameter"
    return None


def derived_from(field: Field, truth: Field | None, others: Sequence[Field]) -> str | None:
    """Why the figures show a column to be worked out from the truth or from a prediction."""
    name = read_name(field.name)
    plain = [other for other in others[: relations.COLUMNS_TO_TRY] if other != field]
    plain = [other for other in plain if not read_name(other.name).qualified]
    if "bound" in name.kinds and _is_bound(field, plain):
        return "a bound of a prediction"
    if truth is None or not relations.in_one_table(field, truth):
        return None
    if "twin" in name.kinds and _is_twin(field, [truth, *plain]):
        return "numbers the classes of another column"
    unnamed = not (name.predicts or name.names_method)
    if not plain:
        return None
    # A column that predicts the truth is no error, so most columns need no further test.
    suspect = unnamed and len(others) <= _COLUMNS_FOR_UNNAMED_ERRORS
    suspect = suspect and truth.profile.rows >= relations.ROWS_TO_PROVE
    suspect = suspect and not relations.beats_chance(field, truth)
    for kind, fits in relations.ERROR_TESTS.items():
        for model in plain if suspect or kind in name.kinds else ():
            if fits(field, truth, model):
                return f"says how wrong {quoted(model.name)} is"
    return None


def is_copy_of_truth(field: Field, truth: Field) -> bool:
    """Whether a column repeats the truth. One named as a prediction may just be perfect."""
    name = read_name(field.name)
    return not (name.predicts or name.names_method) and relations.is_copy_of(field, truth)


def _is_bound(field: Field, models: Sequence[Field]) -> bool:
    """A bound repeats its model's name, as Theta-lo-90 does, or names no model, as lower_95."""
    stem = read_name(field.name).stem
    own = [model for model in models if read_name(model.name).stem <= stem.union(CENTRES)]
    if not own and read_name(field.name).only_qualifies:
        own = [*models]
    return any(relations.is_bound_of(field, model) for model in own)


def _is_twin(field: Field, others: Sequence[Field]) -> bool:
    """Whether the column only numbers the classes that another one spells out."""
    named = (f for f in others if f is others[0] or read_name(f.name).kind)
    spelt = (f for f in named if "twin" not in read_name(f.name).kinds and f.holds_text)
    return any(relations.are_twins(field, other) for other in spelt)
