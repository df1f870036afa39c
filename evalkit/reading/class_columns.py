"""Recognise columns that are named after classes: cat, y_pred_cat, proba_cat, .pred_cat."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from evalkit.errors import InputError, listed, quoted
from evalkit.reading.labels import Key, all_numbers, label_key
from evalkit.reading.names import name_key
from evalkit.reading.table import Table

_SURE_PREFIXES = ("", "y_pred", "proba", ".pred", "prob", "probability", "y_proba", "y_prob")
# pred_0 and pred_1 are as likely two models as two classes; pred_cat is not.
_PREFIXES_OF_TEXT = ("pred", "p", "score", "prediction", "logit")
_TRUTH_PREFIX = re.compile(r"^y[\s_-]true[\s_-]", re.IGNORECASE)

ClassColumns = dict[Key, int]


class ClassNames:
    """Looks up a class by any spelling that a header might use."""

    def __init__(self, spellings: Mapping[Key, Sequence[str]], multilabel: bool = False) -> None:
        self.keys = list(spellings)
        self.shown = {key: texts[0] for key, texts in spellings.items()}
        self.multilabel = multilabel
        self._exact: dict[Key, Key] = {key: key for key in spellings}
        loose: dict[str, list[Key]] = {}
        for key, text in self.shown.items():
            # The label y_true_3 is predicted by y_pred_3.
            for spelling in {text, _TRUTH_PREFIX.sub("", text)}:
                self._exact.setdefault(label_key(spelling), key)
                loose.setdefault(name_key(spelling), []).append(key)
        self._loose = {name: keys[0] for name, keys in loose.items() if len(keys) == 1}

    def find(self, text: str) -> Key | None:
        return self._exact.get(label_key(text), self._loose.get(name_key(text)))

    def split(self, name: str) -> tuple[str, Key] | None:
        """A column's prefix and its class, taking the longest class name that ends it."""
        for prefix, rest in _splits(name):
            if (key := self.find(rest)) is not None:
                return prefix, key
        return None

    def class_of(self, name: str) -> Key | None:
        """The class that a column is certainly named after."""
        prefix, key = self.split(name) or ("", None)
        return key if self.is_class_prefix(prefix) else None

    def is_class_prefix(self, prefix: str) -> bool:
        of_text = name_key(prefix) in _PREFIXES_OF_TEXT and not all_numbers(self.keys)
        return of_text or name_key(prefix) in _SURE_PREFIXES


def find_class_columns(
    table: Table, free: Sequence[int], classes: ClassNames
) -> dict[str, ClassColumns]:
    """For each model, named by its prefix, a column a class. The usual prefixes give 'y_pred'."""
    groups: dict[str, ClassColumns] = {}
    for at in free:
        prefix, key = classes.split(table.header[at]) or ("", None)
        if key is not None and (table.glimpse(at).numeric or classes.multilabel):
            groups.setdefault(prefix, {}).setdefault(key, at)
    taken = {at for group in groups.values() for at in group.values()}
    others = [at for at in free if at not in taken]
    models: dict[str, ClassColumns] = {}
    for prefix, group in groups.items():
        if accepted := _accept(table, prefix, group, others, classes):
            usual = classes.is_class_prefix(prefix) and "y_pred" not in models
            models["y_pred" if usual else prefix or "classes"] = accepted
    return models


def _accept(
    table: Table, prefix: str, group: ClassColumns, others: Sequence[int], classes: ClassNames
) -> ClassColumns | None:
    usual, complete = classes.is_class_prefix(prefix), len(group) == len(classes.keys)
    adds_up = len(group) > 1 and _sum_to_one(table, group.values())
    siblings = {} if classes.multilabel else _siblings(table, prefix, others)
    if complete and siblings:
        # Classes that the model knows and these rows happen to lack.
        extended = group | siblings
        if _sum_to_one(table, extended.values()) and (
            prefix or not _sum_to_one(table, group.values(), 1e-6)
        ):
            return dict(sorted(extended.items(), key=lambda item: item[1]))
    numbered = bool(prefix and siblings) and not adds_up  # y_pred_1, y_pred_2, ... are models
    if complete and len(group) > 1:
        evident = usual or adds_up or classes.multilabel or not all_numbers(classes.keys)
        return group if evident and not numbered else None
    if not usual or numbered:
        return None
    if len(classes.keys) <= 2 and not classes.multilabel:
        return group
    if len(group) > 1:
        raise _incomplete(table, group, classes)
    return None


def match_named_columns(
    table: Table, positions: Sequence[int], classes: ClassNames, order: Sequence[Key] | None
) -> ClassColumns:
    """The columns given to --proba: by name, or else in the `order` that the user gave."""
    names = [table.header[at] for at in positions]
    common = os.path.commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071 (not paths)
    found: list[Key | None] = []
    for name in names:
        split = classes.split(name)
        found.append(split[1] if split else classes.find(name.removeprefix(common)))
    known = {key: at for key, at in zip(found, positions, strict=True) if key is not None}
    if len(known) == len(positions) and (len(known) == len(classes.keys) or len(classes.keys) <= 2):
        return known
    if order is not None and len(order) == len(positions):
        clash = any(key not in (None, wanted) for key, wanted in zip(found, order, strict=True))
        if not clash or all_numbers(order):
            return dict(zip(order, positions, strict=True))
    if len(known) == len(classes.keys) and order is None:
        common = re.sub(r"[^\s_.\-]*$", "", common)
        keys = [
            label_key(n.removeprefix(common)) if k is None else k
            for k, n in zip(found, names, strict=True)
        ]
        return dict(zip(keys, positions, strict=True))
    if len(known) == len(positions):
        raise _incomplete(table, known, classes)
    raise InputError(
        f"{table.name}: the --proba columns ({listed(names)}) do not match the classes "
        f"({listed(classes.shown.values())}). Name each column after its class, or give the class "
        "of each column, in order, with --labels."
    )


def _splits(name: str) -> Iterator[tuple[str, str]]:
    yield "", name
    for separator in re.finditer(r"[\s_.:\-]", name):
        # Not inside a number: the class of p_0.5 is not 5.
        inside_number = re.match(r"\d\.\d", name[max(separator.start() - 1, 0) :])
        if separator.start() and not inside_number:
            yield name[: separator.start()], name[separator.end() :]


def _siblings(table: Table, prefix: str, others: Sequence[int]) -> ClassColumns:
    """Numeric columns with the same prefix, by the class that each would stand for."""
    return {
        label_key(rest): at
        for at in others
        for start, rest in _splits(table.header[at])
        if start == prefix and name_key(rest) != "y_pred" and table.glimpse(at).numeric
    }


def _sum_to_one(table: Table, positions: Iterable[int], within: float = 0.03) -> bool:
    """Whether the first rows of these columns look like one distribution."""
    rows = zip(*(table.glimpse(at).numbers for at in positions), strict=True)
    close = [abs(sum(row) - 1) <= within for row in rows if None not in row]
    return bool(close) and sum(close) >= 0.9 * len(close)


def _incomplete(table: Table, group: ClassColumns, classes: ClassNames) -> InputError:
    absent = next(shown for key, shown in classes.shown.items() if key not in group)
    return InputError(
        f"{table.name} has columns for some classes "
        f"({listed(table.header[at] for at in group.values())}) but none for {quoted(absent)}. "
        "Add it, check that label's spelling, or name the prediction column with --y-pred."
    )
