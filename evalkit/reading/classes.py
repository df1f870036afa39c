"""Settle a task's classes, their order, and which one is positive."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from evalkit import limits
from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.options import Columns, split_names
from evalkit.predictions import Array
from evalkit.tables.column import Column
from evalkit.tables.labels import Key, all_numbers, all_whole, evident_pair, in_order, label_key
from evalkit.tables.numbers import MISSING_WORDS

Spellings = dict[Key, str]


@dataclass(frozen=True)
class Classes:
    spellings: Spellings
    """In order. In a binary task the second is positive."""
    grades: Array | None = None
    positive_known: bool = True

    @cached_property
    def order(self) -> dict[Key, int]:
        return {key: at for at, key in enumerate(self.spellings)}

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.spellings.values())

    def encode(self, column: Column) -> Array:
        codes = column.labels.positions(self.order)
        if codes.min() < 0:
            column.fail(
                codes < 0,
                f"{{}} is not one of the classes {listed(self.labels)}. Correct it, or add it to "
                "--labels.",
            )
        return codes


def given_labels(columns: Columns) -> Spellings:
    given = columns.labels
    texts = split_names(given) if given is None or isinstance(given, str) else list(map(str, given))
    spellings = {label_key(text): text for text in texts}
    if len(spellings) < len(texts) or len(texts) == 1:
        raise InputError(f"--labels takes two or more different classes, not {listed(texts)}.")
    return spellings


def seen_in(columns: Iterable[Column]) -> Spellings:
    """The labels of the columns, each as first spelt."""
    seen: Spellings = {}
    for column in columns:
        for key, texts in column.labels.spellings.items():
            seen.setdefault(key, texts[0])
    return seen


def plain_classes(seen: Spellings, given: Spellings) -> Classes:
    keys = list(given) or in_order(seen)
    if len(keys) > limits.CLASSES:
        raise InputError(f"There are {len(keys):,} classes; the limit is {limits.CLASSES:,}.")
    return Classes({key: seen.get(key) or given[key] for key in keys})


def graded_classes(seen: Spellings, given: Spellings, fill_gaps: bool) -> Classes:
    """With `fill_gaps`, every whole number between the grades is a grade too."""
    if not given and not all_numbers(seen):
        raise InputError(
            f"The grades {listed(seen.values())} have no evident order. List them from lowest to "
            "highest with --labels."
        )
    spellings = plain_classes(seen, given).spellings
    keys = list(spellings)
    if fill_gaps and not given and all_whole(keys):
        lowest, highest = int(keys[0]), int(keys[-1])
        if highest - lowest < limits.GRADES:
            keys = [Decimal(grade) for grade in range(lowest, highest + 1)]
    if len(keys) > limits.GRADES:
        raise InputError(
            f"The truth has {len(keys):,} different grades; the limit is {limits.GRADES:,}. If "
            "they are measurements, use a regression metric such as rmse."
        )
    on_scale = all_numbers(keys) and keys in (in_order(keys), in_order(keys)[::-1])
    keys = in_order(keys) if on_scale else keys
    grades = np.array(keys if on_scale else range(len(keys)), dtype=float)
    return Classes({key: spellings.get(key, str(key)) for key in keys}, grades)


def binary_classes(
    label_columns: Sequence[Column], named: Mapping[Key, str], columns: Columns, hint: Key | None
) -> Classes:
    """`named` holds the classes that columns are named after; `hint` is that of a lone one."""
    given = given_labels(columns)
    seen = seen_in(label_columns)
    known = plain_classes(dict(named) | seen, given).spellings
    if len(known) > 2:
        _refuse_third_class(label_columns, known)
    positive = None if columns.positive is None else _find_positive(str(columns.positive), known)
    stated = [] if positive is None else [positive]
    evident = evident_pair([*known, *stated])
    for key in (*(evident or ()), *stated):
        known.setdefault(key, str(columns.positive if key == positive else key))
    if len(known) == 1:
        other = f"not {next(iter(known.values()))}"
        known = {other: other} | known
    if positive is None:
        positive = evident[1] if evident else hint
    keys = sorted(known, key=lambda key: key == positive)
    return Classes({key: known[key] for key in keys}, positive_known=positive is not None)


def _find_positive(text: str, known: Spellings) -> Key:
    key = label_key(text)
    alike = [k for k, spelling in known.items() if spelling.casefold() == text.strip().casefold()]
    if key not in known and len(alike) == 1:
        return alike[0]
    if key not in known and len(known) == 2:
        raise InputError(
            f"--positive {quoted(text)} is not a class: they are {listed(known.values())}."
            + suggestion(text, known.values())
        )
    return key


def _refuse_third_class(label_columns: Sequence[Column], known: Spellings) -> None:
    order = {key: at for at, key in enumerate(known)}
    codes = [column.labels.positions(order) for column in label_columns]
    # The truth's two commonest classes are taken for the intended ones.
    counts = np.bincount(codes[0][codes[0] >= 0], minlength=len(order)) * 2.0
    counts += np.bincount(codes[-1][codes[-1] >= 0], minlength=len(order)) > 0
    main = np.sort(np.argsort(-counts, kind="stable")[:2])
    names = list(known.values())
    way_out = "For several classes, use --task multiclass and a metric such as f1_macro."
    for column, found in zip(label_columns, codes, strict=True):
        if (stray := ~np.isin(found, main)).any():
            if column.cell(int(stray.argmax())).casefold() in MISSING_WORDS:
                way_out = "If it marks a missing value, name it with --na and add --drop-missing."
            elif column is not label_columns[0] and column.numeric:
                way_out += " For scores, set --threshold."
            column.fail(
                stray,
                f"{{}} is a third class in a binary task, beside "
                f"{quoted(names[main[0]])} and {quoted(names[main[1]])}. {way_out}",
            )
    raise InputError(f"A binary task has two classes, not {listed(names)}. {way_out}")
