"""The columns that are neither truth nor model, though they hold numbers or classes."""

from collections.abc import Sequence

from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.conventions import CENTRES, COUNTERS, read_name
from evalkit.tables.names import name_key


def is_bystander(field: Field, truth: Field | None, others: Sequence[Field]) -> bool:
    """Whether the figures confirm a name that says counter, bound, error, correct or twin."""
    if name_key(field.name) in COUNTERS:
        return field.holds_numbers and relations.counts_rows(field)
    kinds = read_name(field.name).kinds
    if not kinds & {"bound", "error", "correct", "twin"}:
        return False
    plain = [other for other in others if other != field and not read_name(other.name).qualified]
    plain = plain[: relations.COLUMNS_TO_TRY]
    if "bound" in kinds and _is_bound(field, plain):
        return True
    if truth is None:
        return False
    for kind, fits in relations.ERROR_TESTS.items():
        if kind in kinds and any(fits(field, truth, other) for other in plain):
            return True
    return "twin" in kinds and _is_twin(field, [truth, *plain])


def _is_bound(field: Field, models: Sequence[Field]) -> bool:
    """A bound repeats its model's name, as Theta-lo-90 does, or names no model, as lower_95."""
    stem = read_name(field.name).stem
    own = [model for model in models if read_name(model.name).stem <= stem.union(CENTRES)]
    if not own and all(word.isdigit() or read_name(word).qualified for word in stem):
        own = [*models]
    return any(relations.is_bound_of(field, model) for model in own)


def _is_twin(field: Field, others: Sequence[Field]) -> bool:
    """Whether the column only numbers the classes that another one spells out."""
    spelt = (f for f in others if f.preview.wordy and "twin" not in read_name(f.name).kinds)
    return any(relations.are_twins(field, other) for other in spelt)
