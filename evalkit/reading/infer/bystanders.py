"""The columns that are neither truth nor model, though they hold numbers or classes."""

from collections.abc import Sequence

from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.conventions import read_name
from evalkit.tables.names import name_key

_COLUMNS_TO_TRY = 50
_COUNTERS = ("obs", "inst#", "row_ids", "no", "#", "n")


def is_bystander(field: Field, truth: Field | None, others: Sequence[Field]) -> bool:
    """Whether the figures confirm a name that says error, correct, bound, twin or counter."""
    name = read_name(field.name)
    if name_key(field.name) in _COUNTERS:
        return field.holds_numbers and relations.counts_rows(field)
    if not name.kinds & {"error", "correct", "bound", "twin"}:
        return False
    rest = [other for other in others if other != field and not read_name(other.name).qualified]
    rest = rest[:_COLUMNS_TO_TRY]
    if "bound" in name.kinds:
        # A bound repeats its model's name, as in Theta-lo-90, or has no name of its own.
        own = [other for other in rest if read_name(other.name).stem <= name.stem]
        if any(relations.is_bound_of(field, other) for other in own or rest * _is_bare(field)):
            return True
    if truth is None:
        return False
    if "error" in name.kinds and any(relations.is_error_of(field, truth, other) for other in rest):
        return True
    if "correct" in name.kinds and field.holds_numbers and field.profile.zero_or_one:
        return True
    originals = (
        f for f in (truth, *rest) if "twin" not in read_name(f.name).kinds and f.preview.wordy
    )
    return "twin" in name.kinds and any(relations.are_twins(field, other) for other in originals)


def _is_bare(field: Field) -> bool:
    return all(word.isdigit() or read_name(word).qualified for word in read_name(field.name).stem)


def named_predictions(truth: Field, free: Sequence[Field]) -> list[Field]:
    """Beside a truth that was only guessed, the columns whose names make them predictions."""
    stem = read_name(truth.name).stem
    mlr3 = name_key(truth.name) == "truth"
    named = [
        field
        for field in free
        if (name := read_name(field.name)).predicts or (mlr3 and name_key(field.name) == "response")
        if not name.qualified or name.stem <= stem
    ]
    # `predicted_wind` belongs to `actual_wind`, and not to `actual_temp`.
    rivals = [n.stem for f in free if (n := read_name(f.name)).kind == "truth" and n.stem - stem]
    named = [f for f in named if not any(rival <= read_name(f.name).stem for rival in rivals)]
    # `credit_score` is likely a feature, and a bare `score` beside a prediction may be anything.
    surer = [field for field in named if read_name(field.name).kind != "score"]
    plain = [
        f
        for f in named
        if read_name(f.name).stem <= stem or "prediction" in read_name(f.name).kinds
    ]
    named = surer + [f for f in plain if f not in surer and (not surer or _is_predicted_score(f))]
    if not truth.few_values or truth.holds_fractions:
        named = [f for f in named if truth.profile.numeric and relations.tracks(truth, f)] or named
    untwinned = [field for field in named if "twin" not in read_name(field.name).kinds]
    spelt_alike = [f for f in named if f.preview.wordy == truth.preview.wordy or f.holds_fractions]
    named = [f for f in spelt_alike if f in untwinned] or spelt_alike or named
    return sorted(named, key=lambda field: field.place.position)


def _is_predicted_score(field: Field) -> bool:
    """`prediction_score` and `oof_score` are a model's, unlike a bare `score`."""
    return "prediction" in read_name(field.name).kinds
