"""Settle the two classes of a binary task, and which of them is positive."""

from collections import Counter
from collections.abc import Sequence

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.options import Columns
from evalkit.reading.evidence import Field
from evalkit.reading.request import ReadRequirements
from evalkit.schema import Classes, Key, Model, Spellings
from evalkit.tables.labels import (
    BINARY_WITH_TIES,
    ONE,
    ZERO,
    all_numbers,
    class_finder,
    evident_pair,
    label_key,
    without_position,
)
from evalkit.tables.numbers import MISSING_WORDS
from evalkit.tables.profile import cell_counts


def binary_classes(
    fields: Sequence[Field], known: Spellings, models: Sequence[Model], columns: Columns
) -> Classes:
    if len(known) > 2:
        _refuse_third_class(fields, known)
    positive = None if columns.positive is None else _find_positive(str(columns.positive), known)
    stated = [] if positive is None else [positive]
    evident = evident_pair([*known, *stated])
    for key in (*(evident or ()), *stated):
        known.setdefault(key, str(columns.positive if key == positive else key))
    if len(known) == 1:
        other = f"not {next(iter(known.values()))}"
        known = {other: other} | known
    if positive is None:
        # People save the column of the class that they care about.
        lone = {key for model in models if len(model.by_class) == 1 for key in model.by_class}
        positive = evident[1] if evident else lone.pop() if len(lone) == 1 else None
    keys = sorted(known, key=lambda key: key == positive)
    return Classes({key: known[key] for key in keys}, positive_known=positive is not None)


def _find_positive(text: str, known: Spellings) -> Key:
    key = label_key(text)
    alike = [k for k, spelling in known.items() if spelling.casefold() == text.strip().casefold()]
    alike = alike or [k for k in known if without_position(k) == key]
    if key not in known and len(alike) == 1:
        return alike[0]
    if key not in known and len(known) == 2:
        raise InputError(
            f"{Flag('--positive', quoted(text))} is not a class: they are "
            f"{listed(known.values())}." + suggestion(text, known.values())
        )
    return key


def _refuse_third_class(fields: Sequence[Field], known: Spellings) -> None:
    """The intended classes are taken to be 0 and 1, or else the truth's two commonest."""
    truth = fields[0]
    counts: Counter[str] = truth.evidence.ask(cell_counts, truth.place)

    def standing(key: Key) -> tuple[bool, int, bool]:
        rows = sum(counts[text] for text in truth.labels.get(key, ()))
        return key in (ZERO, ONE) and rows > 0, rows, key in fields[-1].labels

    main = sorted(known, key=standing, reverse=True)[:2]
    first, second = (quoted(known[key]) for key in known if key in main)
    several = (
        f"For several classes, use {Flag('--task', 'multiclass')} and a metric such as f1_macro."
    )
    find = class_finder(known)
    for field in fields:
        others = ((key, texts[0]) for key, texts in field.labels.items() if key not in main)
        if strays := [key for key, text in others if find(text) not in main]:
            way_out = several
            if field.labels[strays[0]][0].casefold() in MISSING_WORDS:
                way_out = (
                    f"If it marks a missing value, name it with {Flag('--na')} and add "
                    f"{Flag('--drop-missing')}."
                )
            elif truth.labels.keys() == {ZERO, ONE} and field.labels.keys() == {ONE, ONE + 1}:
                way_out = (
                    "The predictions count classes from 1, and the truth from 0. Subtract 1, as "
                    f"{Flag('--labels', '0')},1 does."
                )
            elif field is not truth and field.profile.numeric:
                way_out += f" For scores, set {Flag('--threshold')}."
            elif field.labels.keys() == BINARY_WITH_TIES or strays == [-ONE]:
                way_out = (
                    "If it marks a tie or an unlabelled row, leave those out with "
                    f"{Flag('--na', quoted(f'{field.name}={known[strays[0]]}'))} "
                    f"{Flag('--drop-missing')}."
                )
            field.refuse_labels(
                f"{{}} is a third class in a binary task, beside {first} and {second}. {way_out}",
                *strays,
            )
    raise InputError(f"A binary task has two classes, not {listed(known.values())}. {several}")


def require_positive(classes: Classes, models: Sequence[Model], needs: ReadRequirements) -> None:
    """Go on without a positive class only when no value could depend on it."""
    dependent = next((metric.name for metric in needs.metrics if metric.needs_positive), None)
    for model in models:
        if len(model.by_class) < 2 and not model.holds_labels:
            dependent = dependent or f"the score in {quoted(model.places[0].name)}"
    if needs.cuts or needs.threshold is not None:
        dependent = dependent or "a threshold"
    if dependent:
        first, second = map(quoted, classes.labels)
        numbers = f", or for measurements set {Flag('--task', 'regression')}" * all_numbers(
            classes.order
        )
        raise InputError(
            f"Which class is positive, {first} or {second}? The meaning of {dependent} depends on "
            f"it. Name it with {Flag('--positive')}{numbers}.",
            [["--positive", label] for label in classes.labels],
        )
