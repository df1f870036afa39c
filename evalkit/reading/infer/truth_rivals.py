"""Weigh the columns that could be the truth against each other, by what the predictions follow."""

from collections.abc import Sequence

from evalkit.reading.checks.pairing import differences
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.conventions import read_name
from evalkit.reading.infer.relations import COLUMNS_TO_TRY, beats_chance, shares_classes
from evalkit.tables.names import looks_like_id, name_key


def predicted_labels(predictions: Sequence[Field]) -> list[Field]:
    return [f for f in predictions if not read_name(f.name).scores and relations.holds_labels(f)]


def plainly_named(fields: Sequence[Field]) -> list[Field]:
    """Those that are named neither as ids, nor as errors, bounds and the like."""
    plain = [f for f in fields if not (looks_like_id(f.name) or read_name(f.name).qualified)]
    return plain[:COLUMNS_TO_TRY]


def clearly_predicted(fields: Sequence[Field], predictions: Sequence[Field]) -> list[Field]:
    foremost = (predicted_labels(predictions) or predictions)[:5]
    return [field for field in fields if any(beats_chance(f, field) for f in foremost)]


def better_predicted(
    truth: Field, others: Sequence[Field], predictions: Sequence[Field]
) -> list[Field]:
    """A `y` may be a coordinate, and a `class` a ticket's, if the model follows something else.

    Beside a `Forecast`, a `Target` may be a goal, which the forecast follows too.
    """
    if not predictions or read_name(truth.name).stem:
        return []
    rest = [field for field in plainly_named(others) if field != truth]
    if name_key(truth.name) == "target" and name_key(predictions[0].name) == "forecast":
        return clearly_predicted(rest, predictions)
    if clearly_predicted([truth], predictions):
        return []
    alike = [field for field in rest if field.preview.fractional == truth.preview.fractional]
    return clearly_predicted(alike, predictions)


def may_be_the_metal(field: Field) -> bool:
    return name_key(field.name) == "gold" and field.holds_fractions


def without_series_names(rivals: list[Field], predictions: Sequence[Field]) -> list[Field]:
    """Beside a `y` of amounts that the model follows, a `target` of words says what they are of."""
    amounts = [f for f in rivals if f.holds_numbers and not f.profile.within_unit]
    if len(rivals) == 1 or not clearly_predicted(amounts, predictions):
        return rivals
    return [field for field in rivals if not field.holds_text]


def without_twins(rivals: list[Field], predictions: Sequence[Field]) -> list[Field]:
    """Of columns that say the same, the one that is spelt as the predictions are."""
    labels = predicted_labels(predictions) if len(rivals) > 1 else []

    def standing(field: Field) -> tuple[bool, bool]:
        shares = any(shares_classes(field, predicted) for predicted in labels)
        return not shares, "twin" in read_name(field.name).kinds

    kept: list[Field] = []
    for field in sorted(rivals[:COLUMNS_TO_TRY], key=standing):
        if not any(_say_the_same(field, other) for other in kept):
            kept.append(field)
    return kept


def _say_the_same(field: Field, other: Field) -> bool:
    if not field.evidence.count(differences, field.place, other.place):
        return True
    # Two columns of the same classes that are one to one but differ are each other's opposite.
    recoded = field.profile.numeric != other.profile.numeric
    return recoded and relations.are_twins(field, other)
