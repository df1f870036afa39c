"""How two or three columns relate in their figures. This is what bears a name out."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt

import numpy as np

from evalkit.frozen import frozen
from evalkit.predictions import DEFAULT_THRESHOLD, Array
from evalkit.reading.evidence import Field
from evalkit.schema import Key
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE

COLUMNS_TO_TRY = 50
"""Comparing columns in pairs stops at this many, so that a wide table stays quick."""

_MOST_ROWS = 0.9
"""The share of rows that must bear a relation out. The rest may be gaps, totals or slips."""


def _in_most_rows(field: Field, rows: int) -> bool:
    return rows >= _MOST_ROWS * (field.profile.rows - field.profile.gaps) > 0


@frozen()
class ScoreRanges:
    """The lowest and the highest score beside each label."""

    by_label: dict[Key, tuple[float, float]]

    @classmethod
    def of(cls, labels: Column, scores: Column) -> "ScoreRanges":
        keys, values = list(labels.labels.spellings), scores.values()
        codes = labels.labels.positions({key: at for at, key in enumerate(keys)})
        parts = {key: values[(codes == at) & ~np.isnan(values)] for at, key in enumerate(keys)}
        return cls({key: (part.min(), part.max()) for key, part in parts.items() if len(part)})

    def __add__(self, other: "ScoreRanges") -> "ScoreRanges":
        both = self.by_label | other.by_label
        for key in self.by_label.keys() & other.by_label.keys():
            ends = (*self.by_label[key], *other.by_label[key])
            both[key] = (min(ends), max(ends))
        return ScoreRanges(both)


def label_above_cut(labels: Field, scores: Field) -> Key | None:
    """If two labels are one cut of the scores, the label of the high scores."""
    if not (labels.few_values and len(labels.labels) == 2):
        return None
    found = labels.evidence.ask(ScoreRanges.of, labels.place, scores.place).by_label
    ranges = sorted((found[key], str(key), key) for key in labels.labels if key in found)
    if len(ranges) < 2 or ranges[0][0] == ranges[1][0]:
        return None
    (lower, _, _), (upper, _, key) = ranges
    return key if lower[1] <= upper[0] else None


def could_be_confidence(scores: Field, classes: int) -> bool:
    """The likeliest of k classes has at least 1/k, as a share or as a percentage."""
    values = scores.profile
    whole = 1 if values.within_unit else 100
    in_range = whole * (1 / max(classes, 2) - 0.005) <= values.low and values.high <= whole + 1e-6
    return values.numeric and in_range and not values.zero_or_one


def is_likeliest(labels: Field, by_class: dict[Key, Field]) -> bool:
    """Whether each row's label is the class whose column is highest."""
    places = (field.place for field in by_class.values())
    rows = labels.evidence.count(_is_likeliest, (*by_class,), labels.place, *places)
    return rows >= min(f.profile.rows - f.profile.gaps for f in (labels, *by_class.values()))


def is_decided_by(labels: Field, by_class: dict[Key, Field]) -> bool:
    """Whether the labels are one cut of two classes' columns, or else their likeliest class."""
    if len(by_class) > 2:
        return is_likeliest(labels, by_class)
    if len(labels.labels) == 1:
        return labels.labels.keys() <= by_class.keys() and is_likeliest(labels, by_class)
    key, scores = next(iter(by_class.items()))
    same_classes = len(by_class) == 1 or labels.labels.keys() == by_class.keys()
    return same_classes and label_above_cut(labels, scores) == key


def _is_likeliest(keys: Sequence[Key], labels: Column, *columns: Column) -> Array:
    own = labels.labels.positions({key: at for at, key in enumerate(keys)})
    scores = np.stack([column.values() for column in columns], axis=1)
    return (own >= 0) & (scores[np.arange(len(own)), own] >= scores.max(axis=1))


def _label_pairs(first: Column, other: Column) -> Counter[tuple[Key | None, Key | None]]:
    """How many rows have each pair of labels."""
    ours, theirs = first.labels, other.labels
    codes = ours.codes.astype(np.int64) * len(theirs.keys) + theirs.codes
    pairs: Counter[tuple[Key | None, Key | None]] = Counter()
    for code, rows in zip(*np.unique(codes, return_counts=True), strict=True):
        our, their = divmod(code, len(theirs.keys))
        pairs[ours.keys[our], theirs.keys[their]] += int(rows)
    return pairs


def are_twins(first: Field, other: Field) -> bool:
    """Whether two columns of labels say the same in other words, as a name and its number do."""
    if not (first.has_labels and other.has_labels):
        return False
    pairs = first.evidence.ask(_label_pairs, first.place, other.place)
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def labels_agree(truth: Field, predicted: Field) -> bool:
    """Whether two columns of labels agree clearly more often than chance would have them."""
    pairs = truth.evidence.ask(_label_pairs, truth.place, predicted.place)
    true, said, rows = Counter[Key | None](), Counter[Key | None](), pairs.total()
    for (a, b), count in pairs.items():
        true[a] += count
        said[b] += count
    chance = sum(true[key] * said[key] for key in true) / rows**2
    agreed = sum(count for (a, b), count in pairs.items() if a == b) / rows
    return chance < 1 and _is_clear((agreed - chance) / (1 - chance), rows)


def _is_clear(association: float, rows: float) -> bool:
    """Three standard errors from none, or else so strong that a small table may show it."""
    return association * sqrt(rows) >= 3 or association >= 0.4


def _moments(truth: Column, predicted: Column, positive: Key | None) -> Array:
    """The count, sums and sums of products of the truth and the prediction."""
    true = truth.values() if positive is None else truth.has_label(positive) * 1.0
    pair = np.stack([np.ones(truth.size), true, predicted.values()])
    pair = pair[:, np.isfinite(pair).all(axis=0)]
    with np.errstate(all="ignore"):
        return pair @ pair.T


def _jointly(truth: Field, other: Field, positive: Key | None) -> tuple[float, Array, Array, float]:
    """The count, means, covariances and correlation of two columns."""
    moments = truth.evidence.ask(_moments, truth.place, other.place, positive)
    with np.errstate(all="ignore"):
        rows, means = moments[0, 0], moments[0, 1:] / moments[0, 0]
        spread = moments[1:, 1:] / rows - np.outer(means, means)
        return rows, means, spread, spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])


def favoured_class(truth: Field, scores: Field) -> Key | None:
    """Of two classes, the one whose rows clearly have the higher scores."""
    # Before the rows are joined, only columns of one table can be compared.
    if len(truth.labels) != 2 or truth.place.table != scores.place.table:
        return None
    first, other = sorted(truth.labels, key=str)
    rows, _, _, correlation = _jointly(truth, scores, other)
    if not _is_clear(abs(correlation), rows):
        return None
    return other if correlation > 0 else first


def tracks(truth: Field, predicted: Field, closely: bool = False) -> bool:
    """Whether numbers lie on the truth's scale, or are probabilities beside two classes.

    With `closely`, they must also clearly rise and fall with it.
    """
    binary = truth.few_values and len(truth.labels) <= 2
    if not predicted.holds_numbers or not (binary or truth.profile.numeric):
        return False
    if binary:
        within_unit = predicted.profile.within_unit
        return within_unit and (not closely or favoured_class(truth, predicted) is not None)
    rows, means, ((true, both), (_, said)), correlation = _jointly(truth, predicted, None)
    # Even a poor model errs by little more than the truth's own spread.
    squared_error = true + said - 2 * both + (means[0] - means[1]) ** 2
    if closely:
        return bool(squared_error < true and _is_clear(correlation, rows))
    return bool(squared_error <= 9 * true or abs(means[1] - means[0]) <= 0.25 * abs(means[0]))


def is_probability_but_for_slips(truth: Field, scores: Field) -> bool:
    """Whether, beside two classes, at most one finite number in a hundred is outside 0 to 1."""
    if not (truth.few_values and len(truth.labels) <= 2 and scores.holds_fractions):
        return False
    return 100 * scores.evidence.count(_is_outside_unit, scores.place) <= scores.profile.numbers


def _is_outside_unit(column: Column) -> Array:
    values = column.values()
    return np.isfinite(values) & ((values < 0) | (values > 1))


def is_error_of(errors: Field, truth: Field, predicted: Field) -> bool:
    """Whether a column is the signed, absolute, squared or relative error of the prediction."""
    if not all(field.holds_numbers for field in (errors, truth, predicted)):
        return False
    counts = errors.evidence.ask(_count_errors, errors.place, truth.place, predicted.place)
    return errors.profile.low < errors.profile.high and _in_most_rows(errors, counts.max())


def _count_errors(errors: Column, truth: Column, predicted: Column) -> Array:
    """For each way to write an error, the rows in which the column is that, up to rounding."""
    given, true, said = np.abs(errors.values()), truth.values(), predicted.values()
    with np.errstate(all="ignore"):
        gap = np.abs(true - said)
        share, slack = gap / np.abs(true), _half_unit(true) + _half_unit(said)
        kinds = (gap, slack), (gap**2, slack * (2 * gap + slack))
        relative = ((share * scale, slack * scale / np.abs(true)) for scale in (1, 100))
        return np.array(
            [
                np.count_nonzero(np.abs(given - error) <= room + _half_unit(given) + 1e-5 * error)
                for error, room in (*kinds, *relative)
            ]
        )


def _half_unit(values: Array) -> Array:
    """How far rounding may have moved each value. Whole numbers are taken to be exact."""
    slack = np.zeros(len(values))
    for decimals in range(7, 0, -1):
        slack[np.abs(values.round(decimals) - values) < 1e-9] = 0.5 * 10.0**-decimals
    return slack


def marks_agreement(marks: Field, truth: Field, predicted: Field) -> bool:
    """Whether a column says, either way round, in which rows the prediction is right."""
    if not (marks.few_values and len(marks.labels) == 2 and truth.has_labels):
        return False
    if not (predicted.holds_fractions or predicted.has_labels):
        return False
    test = _marks_right_scores if predicted.holds_fractions else _marks_right_labels
    agreeing = marks.evidence.count(test, marks.place, truth.place, predicted.place)
    return agreeing in (0, marks.profile.rows)


def _marks_right_labels(marks: Column, truth: Column, predicted: Column) -> Array:
    order = {key: at for at, key in enumerate(truth.labels.spellings | predicted.labels.spellings)}
    right = truth.labels.positions(order) == predicted.labels.positions(order)
    return right == marks.has_label(ONE, "yes")


def _marks_right_scores(marks: Column, truth: Column, scores: Column) -> Array:
    right = truth.has_label(ONE, "yes") == (scores.values() >= DEFAULT_THRESHOLD)
    return right == marks.has_label(ONE, "yes")


ERROR_TESTS = {"error": is_error_of, "correct": marks_agreement}
"""What confirms each kind of name that says how wrong a prediction is."""


def is_bound_of(bound: Field, predicted: Field) -> bool:
    """Whether a column stays on one side of the prediction."""
    if not (bound.holds_numbers and predicted.holds_numbers):
        return False
    pairs = (bound.place, predicted.place), (predicted.place, bound.place)
    return any(_in_most_rows(bound, bound.evidence.count(_is_below, *pair)) for pair in pairs)


def _is_below(first: Column, other: Column) -> Array:
    """Intervals are often clipped at 0, where the two then meet."""
    low, high = first.values(), other.values()
    return (low < high) | ((low == 0) & (high == 0))


def holds_labels(field: Field) -> bool:
    return not field.holds_fractions and (field.few_values or field.holds_text) and field.has_labels


def shares_classes(truth: Field, predicted: Field) -> bool:
    """Whether most labels of the column that has fewer are also in the other."""
    if not (truth.has_labels and predicted.has_labels):
        return False
    shared = len(truth.labels.keys() & predicted.labels.keys())
    return 2 * shared > min(len(truth.labels), len(predicted.labels))


def beats_chance(predicted: Field, truth: Field) -> bool:
    """Whether a column of labels or of numbers clearly predicts the other."""
    if holds_labels(predicted) and shares_classes(truth, predicted):
        return labels_agree(truth, predicted)
    return tracks(truth, predicted, closely=True)


def counts_rows(field: Field) -> bool:
    """Whether a column runs 0, 1, 2 or 1, 2, 3 and so on, in any order."""
    values = field.profile
    runs = values.whole and values.low in (0, 1) and values.high - values.low + 1 == values.numbers
    return runs and values.numbers > 3 and field.preview.like_keys
