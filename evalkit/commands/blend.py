"""Average files of predictions that have no truth, on a scale of the user's choice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evalkit.choices import keyed_by_model, one_of
from evalkit.commands.apply import Applied
from evalkit.commands.frames import id_values
from evalkit.commands.options import BlendOptions
from evalkit.commands.public import takes
from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import ColumnsRead, Notice
from evalkit.flags import Flag
from evalkit.options import Columns, FileFormat, part
from evalkit.predictions import MULTICLASS, Array, sigmoid, softmax
from evalkit.reading.inputs.blend_files import BlendFiles, Copies, read_blend_files
from evalkit.reading.runs import are_unrelated
from evalkit.stats.gates import parse_amounts
from evalkit.steps.blends.mean import Blend
from evalkit.tables.column import Column
from evalkit.tables.names import name_key
from evalkit.tables.profile import Profile, within_unit

_CERTAIN = 1e-6
"""A probability of exactly 0 or 1 has an infinite logit, so it is moved inwards by this much."""
_FEW_CLASSES = 20
_LABEL_WORDS = ("label", "class", "category")
_FAR_OFF_UNIT = 3
"""Predictions of a target from 0 to 1 may stray outside that range, but not this far."""


@takes(BlendOptions)
def blend(options: BlendOptions) -> Applied:
    """Take the weighted mean of submissions, with rows matched by id and columns by name.

    `to_frame()` has the first one's header and order. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> blended = evalkit.blend({"a": [0.0, 4.0], "b": [4.0, 8.0]}, weights={"a": 3, "b": 1})
        >>> blended.to_frame()["y_pred"].tolist()
        [1.0, 5.0]
    """
    space = one_of(options.space, SPACES, "--space")
    weights = parse_amounts(options.weights, "--weights", "a=3,b=1")
    columns = Columns(y_pred=options.y_pred, id=options.id)
    files = read_blend_files(options.predictions, columns, part(options, FileFormat))
    return blend_files(files, weights, space)


def _ranks(values: Array) -> Array:
    """Ranks from 1/n to 1. Ties share their mean rank, so the rows' order does not matter."""
    import pandas as pd

    return pd.Series(values).rank(pct=True).to_numpy()


def _above_minus_one(column: Column) -> Array:
    values = column.numbers()
    if (values <= -1).any():
        column.fail(
            values <= -1, f"{{}} has no log(1 + x). Clip it, or use {Flag('--space', 'mean')}."
        )
    return values


def _probabilities(column: Column) -> Array:
    values = column.numbers()
    if not within_unit(values.min(), values.max()):
        column.fail(
            int(np.abs(values - 0.5).argmax()),
            f"{{}} is not a probability from 0 to 1, which {Flag('--space')} logit needs. Scores "
            f"on any scale can be blended with {Flag('--space', 'rank')}.",
        )
    return values.clip(0, 1)


def _logs(probabilities: Array) -> Array:
    """A zero is raised to a small number that is still below all others."""
    smallest = probabilities[probabilities > 0].min(initial=1)
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(probabilities), min(np.log(_CERTAIN), np.log(smallest) - 1))


def _logits(probabilities: Array) -> Array:
    return _logs(probabilities) - _logs(1 - probabilities)


class _Space(NamedTuple):
    read: Callable[[Column], Array]
    there: Callable[[Array], Array] = np.asarray
    back: Callable[[Array], Array] = np.asarray
    """Takes the means, as (rows, columns)."""


SPACES = {
    "mean": _Space(Column.numbers),
    "rank": _Space(Column.numbers, _ranks),
    "logit": _Space(_probabilities, _logits, sigmoid),
    "log": _Space(_above_minus_one, np.log1p, np.expm1),
}
_CLASS_LOGITS = _Space(_probabilities, _logs, softmax)


def blend_files(files: BlendFiles, weights: Mapping[str, float], space: str) -> Applied:
    import pandas as pd

    names = [*dict.fromkeys(files.names)]
    step = Blend.of(_checked(weights, names), names)
    runs = [[at for at, own in enumerate(files.names) if own == name] for name in step.weights]
    used = [[copies[at] for own in runs for at in own] for copies in files.predictions]
    read, there, back = _CLASS_LOGITS if space == "logit" and files.classes else SPACES[space]

    def mean_of_models(copies: Copies) -> Array:
        members = [there(np.mean([read(copies[at]) for at in own], axis=0)) for own in runs]
        return _mean(members, list(step.weights.values()))

    means = back(np.column_stack([*map(mean_of_models, files.predictions)]))
    blended = {c[0].position: mean for c, mean in zip(files.predictions, means.T, strict=True)}

    first = files.layout[0]
    first.table.fetch({c.position: "text" for c in files.layout if c.position not in blended})
    cells: dict[int, Any] = {
        c.position: blended[c.position] if c.position in blended else id_values(c.as_given())
        for c in files.layout
    }
    header = [first.table.header[at] for at in cells]
    frame = pd.DataFrame(cells, index=first.table.index_of(first.rows))
    models = {name: [c[at].name for c in files.predictions] for at, name in enumerate(files.names)}
    return Applied(
        command="blend",
        task=MULTICLASS if files.classes else "scores",
        rows=len(frame),
        labels=tuple(models[files.names[0]]) if files.classes else (),
        read=ColumnsRead(models=models, id=files.ids),
        directions={},
        results=(),
        _steps=(step,),
        method=space,
        notices=(
            *files.notices,
            *_averaging_doubts(used, space, files.classes),
            *_notes(used, space, files.classes),
        ),
        inputs=tuple(names),
        columns=tuple(header),
        _frame=frame.set_axis(header, axis=1),
    )


def _checked(weights: Mapping[str, float], names: Sequence[str]) -> Mapping[str, float]:
    if not weights:
        return dict.fromkeys(names, 1)
    weights = keyed_by_model(weights, names, "--weights")
    for name, weight in weights.items():
        if weight < 0:
            raise InputError(
                f"{Flag('--weights')} gives {quoted(name)} {weight:g}, but the weights of a mean "
                "are 0 or more. To fit weights of either sign, use `evalkit tune --blend linear`."
            )
    if absent := [name for name in names if name not in weights]:
        raise InputError(
            f"{Flag('--weights')} lacks {listed(absent)}. Give every model one, even if 0."
        )
    if not 0 < (total := sum(weights.values())) < np.inf:
        raise InputError(
            f"{Flag('--weights')} sum to {total:g}, so they cannot be made shares of a mean."
        )
    return weights


def _mean(members: Sequence[Array], shares: Sequence[float]) -> Array:
    """Rounding must not take a mean outside its members, as from 1 to 1.0000000000000002."""
    values = np.stack(members)
    return np.average(values, axis=0, weights=shares).clip(values.min(axis=0), values.max(axis=0))


def _averaging_doubts(predictions: Sequence[Copies], space: str, classes: bool) -> Iterator[Doubt]:
    """Check for values, such as class labels, whose mean would not be a prediction."""
    if classes:
        return
    for copies in predictions:
        if labels := _holder_of_labels(copies):
            yield Doubt(
                "averaged_labels",
                f"{_where(labels)} holds whole numbers that may be classes, and the mean of two "
                "classes is not one. If so, blend the models' probabilities instead. If they are "
                "amounts, grades or votes, their mean is sound.",
            )
        elif space in ("mean", "log") and (pair := _on_other_scales(copies)):
            ranges = (
                f"{_where(c)} runs from {c.numbers().min():.4g} to {c.numbers().max():.4g}"
                for c in pair
            )
            yield Doubt(
                "mixed_scales",
                f"{', and '.join(ranges)}. Their mean would follow the larger alone. Put them on "
                f"one scale, as by dividing percentages by 100, or use {Flag('--space', 'rank')} "
                "if only the order matters.",
                [["--space", "rank"]],
            )
        elif other := _renamed_and_opposed(copies):
            yield Doubt(
                "renamed_input",
                f"{_where(other)} has another name than {_where(copies[0])}, and does not rise "
                "with it. It may score the other class, or be no prediction.",
            )


def _where(column: Column) -> str:
    return f"{quoted(column.name)} of {column.table.name}"


def _holder_of_labels(copies: Copies) -> Column | None:
    """Whole numbers may be classes if they are few, are called so, or mostly match exactly."""
    whole = [(column, p) for column in copies if (p := Profile.of(column)).whole]
    all_whole = len(whole) == len(copies)
    # Two models of the same classes would agree on some row.
    disjoint = all_whole and len(copies) > 1 and (copies[0].numbers() != copies[1].numbers()).all()
    for column, profile in whole:
        span = profile.high - profile.low
        named = any(word in name_key(column.name) for word in _LABEL_WORDS)
        if (span or all_whole) and (named or (span < _FEW_CLASSES and not disjoint)):
            return column
    if not all_whole or len(copies) < 2:
        return None
    first, second = copies[0].numbers(), copies[1].numbers()
    values, counts = np.unique(first, return_counts=True)
    # Counts match too where they are mostly 0, so the commonest value is no evidence.
    telling = first != values[counts.argmax()]
    return copies[0] if 2 * (first == second)[telling].sum() > telling.sum() else None


def _on_other_scales(copies: Copies) -> tuple[Column, Column] | None:
    """Shares beside values far from 0 to 1, or amounts beside others that are tenfold as large."""
    sizes = [float(np.abs(column.numbers()).mean()) for column in copies]
    pair = copies[int(np.argmin(sizes))], copies[int(np.argmax(sizes))]
    profiles = [*map(Profile.of, copies)]
    shares = [c for c, p in zip(copies, profiles, strict=True) if p.within_unit and p.high > 0]
    far = [c for c, p in zip(copies, profiles, strict=True) if max(p.high, -p.low) > _FAR_OFF_UNIT]
    if shares and far:
        return shares[0], far[0]
    amounts = far and all(profile.low >= 0 for profile in profiles)
    return pair if amounts and 0 < 10 * min(sizes) <= max(sizes) else None


def _renamed_and_opposed(copies: Copies) -> Column | None:
    first, *others = copies
    for other in others:
        renamed = name_key(other.name) != name_key(first.name)
        if renamed and are_unrelated(_ranks(first.numbers()), _ranks(other.numbers())):
            return other
    return None


def _notes(predictions: Sequence[Copies], space: str, classes: bool) -> Iterator[Notice]:
    profiles = {copies[0].name: [*map(Profile.of, copies)] for copies in predictions}
    if space == "rank" and classes:
        yield Notice("ranked_classes", "Each class is ranked alone, so rows do not sum to 1.")
    if space == "logit" and any(p.low <= 0 or p.high >= 1 for ps in profiles.values() for p in ps):
        message = f"0 and 1 have no logit, so they were moved inward by {_CERTAIN:g} or less."
        yield Notice("certain_probabilities", message)
    if space == "mean" and (uneven := [n for n, each in profiles.items() if _spans_differ(each)]):
        yield Notice(
            "uneven_ranges",
            f"The files' ranges of {listed(uneven)} differ tenfold or more, so the widest rules "
            f"the mean. If only the order matters, use {Flag('--space', 'rank')}.",
        )


def _spans_differ(profiles: Sequence[Profile]) -> bool:
    spans = [profile.high - profile.low for profile in profiles]
    return 0 < 10 * min(spans) <= max(spans)
