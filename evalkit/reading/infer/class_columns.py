"""Recognise columns that are named after classes: cat, y_pred_cat, proba_cat, .pred_cat."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.reading.evidence import Field
from evalkit.reading.infer import relations
from evalkit.reading.infer.column_names import (
    CLASS_PREFIXES,
    TEXT_CLASS_PREFIXES,
    read_name,
    words_of,
)
from evalkit.reading.table_roles import TableRoles
from evalkit.schema import Key
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, ZERO, all_numbers, evident_pair, in_order, label_key
from evalkit.tables.names import name_key
from evalkit.tables.profile import cell_counts
from evalkit.tables.table import Table
from evalkit.tables.views import is_item_of_list

_TRUTH_PREFIX = re.compile(r"^y[\s_-]true[\s_-]", re.IGNORECASE)

ClassColumns = dict[Key, int]


class ClassNames:
    """Looks up a class by any spelling that a header might use."""

    def __init__(
        self, shown: Mapping[Key, str], multilabel: bool = False, truth: Field | None = None
    ) -> None:
        """`truth` is the column that the classes come from, so that an error can point into it."""
        self.keys, self.shown, self.multilabel, self.truth = list(shown), shown, multilabel, truth
        self.numbered = all_numbers(self.keys)
        self._exact: dict[Key, Key] = {key: key for key in shown}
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
        if self.multilabel and ((read := read_name(name)).predicts or read.names_method):
            return self.split_by_subject(name)
        return None

    def split_by_subject(self, name: str) -> tuple[str, Key] | None:
        """Among several truths, `qty_pred` is of the one called `qty` or `Actual Qty`."""
        stem = read_name(name).stem
        found = [own for word in stem for own in self._subjects.get(word, ()) if own[0] <= stem]
        fullest = {own for own in found if len(own[0]) == max(len(words) for words, _ in found)}
        if len(fullest) != 1:
            return None
        ((subject, key),) = fullest
        return "_".join(word for word in words_of(name) if word not in subject), key

    @cached_property
    def _subjects(self) -> dict[str, list[tuple[frozenset[str], Key]]]:
        """What each of several truths is about, under one of its words."""
        found: dict[str, list[tuple[frozenset[str], Key]]] = {}
        for key, text in self.shown.items() if self.multilabel else ():
            if stem := read_name(text).stem:
                found.setdefault(min(stem), []).append((stem, key))
        return found

    def class_of(self, name: str) -> Key | None:
        """The class that a column is certainly named after."""
        prefix, key = self.split(name) or ("", None)
        return key if self.is_class_prefix(prefix) or self.is_probability(prefix) else None

    def is_plainly_named(self, name: str) -> bool:
        """Whether a column is called by a class's name alone, or after a usual prefix."""
        return (found := self.split(name)) is not None and self.is_class_prefix(found[0])

    def is_probability(self, prefix: str) -> bool:
        """Whether a prefix says no more than 'the probability of', as p and P (y= do."""
        name = read_name(prefix)
        is_p = re.match(r"(?i)p(\W|$)", prefix) is not None
        return is_p or (name.kind == "probability" and not (name.stem and self.numbered))

    def are_in(self, field: Field) -> bool:
        """Whether a column's cells are classes: most of them or, among numbers, nearly all."""
        if field.holds_fractions or not field.has_labels:
            return False
        switches = {ZERO, ONE} if len(self.keys) <= 2 else set()
        counts = field.evidence.ask(cell_counts, field.place)
        named = (
            n for c, n in counts.items() if self.find(c) is not None or label_key(c) in switches
        )
        share = 0.9 if switches and field.holds_numbers else 0.5
        filled = field.profile.numbers if field.holds_numbers else counts.total() - counts[""]
        return sum(named) > share * filled

    def positive(self, given: object) -> Key | None:
        """Of two classes, the one that is given or evident."""
        if given is not None and len(self.keys) <= 2:
            return self.find(str(given))
        evident = evident_pair(self.keys)
        return evident[1] if evident else None

    def is_class_prefix(self, prefix: str) -> bool:
        of_text = name_key(prefix) in TEXT_CLASS_PREFIXES and not self.numbered
        return of_text or name_key(prefix) in CLASS_PREFIXES

    def refuse_incomplete(self, table: Table, group: ClassColumns) -> NoReturn:
        key = next(key for key in self.keys if key not in group)
        problem = (
            f"has no column in {table.name}, as other classes do "
            f"({listed(table.header[at] for at in group.values())}). Add it, check the label's "
            f"spelling, or name the predictions with {Flag('--proba')} or {Flag('--y-pred')}."
        )
        if self.truth:
            self.truth.refuse_labels(f"{{}} {problem}", key)
        raise InputError(f"The class {quoted(self.shown[key])} {problem}")


def find_class_columns(roles: TableRoles, classes: ClassNames) -> dict[str, ClassColumns]:
    """For each model, named by its prefix, a column a class. The usual prefixes give 'y_pred'."""
    table, free = roles.table, roles.free
    groups: dict[str, ClassColumns] = {}
    for at in free:
        prefix, key = classes.split(table.header[at]) or ("", None)
        if key is not None and (classes.multilabel or not roles.field(at).holds_text):
            groups.setdefault(prefix, {}).setdefault(key, at)
    taken = {at for group in groups.values() for at in group.values()}
    others = [] if classes.multilabel else [at for at in free if at not in taken]
    siblings = _siblings(table, groups.keys(), others)
    models: dict[str, ClassColumns] = {}
    for prefix, group in groups.items():
        extra = siblings.get(prefix, {})
        if by_label := _numbered_by_position(roles, group | extra, classes):
            group, extra = by_label, {}
        if len(group) == len(classes.keys) and _are_unseen_classes(roles, prefix, group, extra):
            group = dict(sorted((group | extra).items(), key=lambda item: item[1]))
        elif not _is_one_model(roles, prefix, group, extra, classes):
            continue
        usual = classes.is_class_prefix(prefix) and "y_pred" not in models
        models["y_pred" if usual else prefix or "classes"] = group
    return models


def _numbered_by_position(
    roles: TableRoles, group: ClassColumns, classes: ClassNames
) -> ClassColumns | None:
    """Handle class columns that are numbered by position, such as 0 and 1 for classes 1 and 2.

    A predicted label may show which class each column is of. Without one, they are refused.
    """
    by_position = group.keys() == {*range(len(classes.keys))} != {*classes.keys}
    if not (by_position and classes.numbered and len(group) > 1):
        return None
    if not fields_sum_to_one(fields := [roles.field(group[key]) for key in in_order(group)]):
        return None
    for label in map(roles.field, roles.free):
        if read_name(label.name).kind == "prediction" and classes.are_in(label):
            found = relations.classes_by_label(label, fields, classes.keys)
            if found and found.keys() == {*classes.keys}:
                return {key: field.place.position for key, field in found.items()}
    names = [field.name for field in fields]
    labels = [classes.shown[key] for key in in_order(classes.keys)]
    raise InputError(
        f"{roles.table.name}: {listed(names)} sum to 1, but are numbered by position and not "
        f"after the classes ({listed(labels)}). Name them with {Flag('--proba')}, and the class "
        f"of each with {Flag('--labels')}.",
        [["--proba", ",".join(names), "--labels", ",".join(labels)]],
    )


def prefix_of(table: Table, group: ClassColumns, classes: ClassNames) -> str:
    splits = (classes.split(table.header[at]) for at in group.values())
    return next(filter(None, splits))[0]


def named_by_chance(
    roles: TableRoles, group: ClassColumns, prefix: str, y_pred: int | None, rivals: Iterable[int]
) -> bool:
    """Whether columns end in class names by chance: a row number No, n_spam, the dummies sex_0.

    `rivals` are the other columns that could be the prediction.
    """
    profiles = [roles.field(at).profile for at in group.values()]
    whole = not any(profile.has_fractions for profile in profiles)
    # Rounding may carry a probability a little past 0 or 1.
    unit = all(profile.low >= -0.01 and profile.high <= 1.01 for profile in profiles)
    if len(group) == 1 and not unit and (whole or y_pred is not None):
        return True
    if whole:
        return y_pred is not None or any(roles.field(at).holds_fractions for at in rivals)
    if not prefix or y_pred is None:
        return False
    return roles.field(y_pred).holds_fractions or not sum_to_one(roles, group.values())


def _are_unseen_classes(
    roles: TableRoles, prefix: str, group: ClassColumns, extra: ClassColumns
) -> bool:
    """Whether `extra` columns with the same prefix are classes that these rows happen to lack."""
    if not extra or not sum_to_one(roles, (group | extra).values()):
        return False
    # With no prefix any column qualifies, so it must be needed to make up the sum.
    return bool(prefix) or not sum_to_one(roles, group.values(), within=1e-6)


def _is_one_model(
    roles: TableRoles, prefix: str, group: ClassColumns, extra: ClassColumns, classes: ClassNames
) -> bool:
    """Whether columns that end in class names hold one model's scores for those classes."""
    complete = len(group) == len(classes.keys) > 1
    adds_up = len(group) > 1 and sum_to_one(roles, group.values())
    if not adds_up and _are_numbered_models(roles, prefix, group, extra, classes):
        return False
    if not classes.is_class_prefix(prefix):
        if len(group) == 1 and len(classes.keys) == 2 and not classes.multilabel:
            return classes.is_probability(prefix)
        # Numbered models all rise with the truth, and the score of the lowest class does not.
        logits = complete and read_name(prefix).kind == "score" and classes.numbered
        if logits and classes.truth:
            logits = not relations.rises_with(roles.field(group[in_order(group)[0]]), classes.truth)
        return complete and (adds_up or logits or classes.multilabel or not classes.numbered)
    if complete or (len(classes.keys) <= 2 and not classes.multilabel):
        return True
    if len(group) > 1:
        classes.refuse_incomplete(roles.table, group)
    return False


def _are_numbered_models(
    roles: TableRoles, prefix: str, group: ClassColumns, extra: ClassColumns, classes: ClassNames
) -> bool:
    """y_pred_1, y_pred_2, ... count models if they count past the classes, or hold labels."""
    if not prefix or classes.multilabel:
        return False
    if extra:
        return True
    profiles = (roles.field(at).profile for at in group.values())
    labels = (p.whole and {p.low, p.high} <= classes.shown.keys() for p in profiles)
    return classes.numbered and len(group) > 1 and all(labels)


def match_named_columns(
    table: Table, positions: Sequence[int], classes: ClassNames, order: Sequence[Key] | None
) -> ClassColumns:
    """Match the columns of --proba to classes: by name, or else in the `order` given."""
    # The numbers of a list's values are only their places.
    if order and len(order) == len(positions) and is_item_of_list(table, positions[0]):
        return dict(zip(order, positions, strict=True))
    names = [table.header[at] for at in positions]
    common = os.path.commonprefix(names) if len(names) > 1 else ""  # noqa: RUF071 (not paths)
    found: list[Key | None] = []
    for name in names:
        split = classes.split(name) or classes.split_by_subject(name)
        found.append(split[1] if split else classes.find(name.removeprefix(common)))
    if classes.multilabel:
        # Two names with one subject, as pred_price and pred_price_per_m2 have, settle nothing.
        times = Counter(found)
        found = [key if times[key] == 1 else None for key in found]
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
        classes.refuse_incomplete(table, known)
    raise InputError(
        f"{table.name}: the {Flag('--proba')} columns ({listed(names)}) do not match the classes "
        f"({listed(classes.shown.values())}). Name each column after its class, or give the class "
        f"of each column, in order, with {Flag('--labels')}."
    )


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a header as a prefix and a class: p_cat, p1, P (y=cat), cat_prob."""
    yield "", name
    for separator in re.finditer(r"[\s_.:=(\-]", name):
        # Not inside a number: the class of p_0.5 is not 5.
        inside_number = re.match(r"\d\.\d", name[max(separator.start() - 1, 0) :])
        if separator.start() and not inside_number:
            prefix, rest = name[: separator.start()], name[separator.end() :]
            yield prefix, rest
            if rest.endswith(")") and "(" not in rest:
                yield prefix.strip(), rest[:-1]
    glued = re.fullmatch(r"(.*[^\W\d_])(\d+)", name)
    if glued and read_name(glued[1]).scores:
        yield glued[1], glued[2]
    suffixed = re.fullmatch(r"(?i)(?:class[\s_.\-]?(?=\d))?(.+)[\s_.\-](\w+)", name)
    if suffixed and read_name(suffixed[2]).kind == "probability":
        yield suffixed[2], suffixed[1]


def _siblings(
    table: Table, prefixes: Container[str], others: Sequence[int]
) -> dict[str, ClassColumns]:
    """For each prefix, the numeric columns that have it, by the class that each would stand for."""
    found: dict[str, ClassColumns] = {}
    for at in others:
        for prefix, rest in _splits(table.header[at]):
            if prefix in prefixes and name_key(rest) != "y_pred" and table.preview(at).numeric:
                found.setdefault(prefix, {})[label_key(rest)] = at
    return found


def sum_to_one(roles: TableRoles, positions: Iterable[int], within: float = 0.03) -> bool:
    """Whether these columns look like one distribution, in nine rows of ten."""
    return fields_sum_to_one([*map(roles.field, positions)], within)


def fields_sum_to_one(fields: Sequence[Field], within: float = 0.03) -> bool:
    close, rows = fields[0].evidence.ask(_rows_summing_to_one, within, *(f.place for f in fields))
    return bool(close >= 0.9 * rows > 0)


def _rows_summing_to_one(within: float, *columns: Column) -> Array:
    """How many rows do, and how many have a number in each of the columns."""
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(sum(column.values() for column in columns) - 1)
    return np.array([np.count_nonzero(gaps <= within), np.count_nonzero(~np.isnan(gaps))])
