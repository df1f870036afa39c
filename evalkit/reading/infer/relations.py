"""How the values of two or three columns relate, which confirms what their names suggest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from evalkit.predictions import DEFAULT_THRESHOLD, Array
from evalkit.reading.evidence import Field
from evalkit.schema import Key
from evalkit.tables.column import Column
from evalkit.tables.labels import ONE, evident_pair

COLUMNS_TO_TRY = 50
"""Comparing columns in pairs stops at this many, so that a wide table stays quick."""

_MOST_ROWS = 0.9
"""The share of rows that must bear a relation out. The rest may be gaps, totals or slips."""


ROWS_TO_PROVE = 20
"""In fewer rows, two columns of labels may fit each other exactly by chance."""


def in_one_table(first: Field, other: Field) -> bool:
    """Before the rows are joined, only columns of one table can be compared row by row."""
    return first.place.table == other.place.table


def _in_most_rows(field: Field, rows: int) -> bool:
    return rows >= _MOST_ROWS * (field.profile.rows - field.profile.gaps) > 0


@dataclass(frozen=True)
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


def is_confidence_in(scores: Field, labels: Field) -> bool:
    """Whether two labels are one cut of where(label, s, 1 - s), wherever that cut lies."""
    if not (scores.profile.within_unit and labels.few_values and len(labels.labels) == 2):
        return False
    ranges = labels.evidence.ask(ScoreRanges.of, labels.place, scores.place).by_label
    return sum(low for low, _ in ranges.values()) >= 0.995


def classes_by_label(
    labels: Field, columns: Sequence[Field], keys: Sequence[Key]
) -> dict[Key, Field] | None:
    """The class of each column, if the labels are the likeliest class under just one order."""
    if len(columns) == 2 == len(labels.labels):
        above = label_above_cut(labels, columns[1])
        below = (key for key in labels.labels if key != above)
        return None if above is None else {next(below): columns[0], above: columns[1]}
    pairs = labels.evidence.ask(_highest_columns, labels.place, *(f.place for f in columns))
    found = {at: key for key, at in pairs}
    if not len(pairs) == len(found) == len({*found.values()}):
        return None
    # One class that is never predicted must have the column that is left.
    unseen = [key for key in keys if key not in found.values()]
    spare = [at for at in range(len(columns)) if at not in found]
    if len(spare) != len(unseen) or len(spare) > 1:
        return None
    found.update(zip(spare, unseen, strict=True))
    return {found[at]: field for at, field in enumerate(columns)}


def order_that_suits(truth: Field, columns: Sequence[Field]) -> list[Key] | None:
    """The class of each column, if each clearly rises with a class of its own."""
    if len(columns) != len(truth.labels) or len(columns) > COLUMNS_TO_TRY:
        return None
    order = []
    for column in columns:
        rising = {key: _jointly(truth, column, key)[3] for key in truth.labels}
        order.append(max(rising, key=rising.__getitem__))
        if not _is_clear(rising[order[-1]], truth.profile.rows):
            return None
    return order if len({*order}) == len(order) else None


def first_class_number(truth: Field, columns: Sequence[Field]) -> int | None:
    """Whether the truth numbers the columns from 0 or from 1, if the highest ones clearly say."""
    if not in_one_table(truth, columns[0]):
        return None
    pairs = truth.evidence.ask(_highest_columns, truth.place, *(f.place for f in columns))
    from_0, from_1 = (
        sum(rows for (key, at), rows in pairs.items() if key == at + first) for first in (0, 1)
    )
    if abs(from_0 - from_1) <= 4 * (from_0 + from_1) ** 0.5:
        return None
    return int(from_1 > from_0)


def mostly_right(truth: Field, by_class: dict[Key, Field]) -> bool:
    """Whether each class's own column is the highest in most of that class's rows."""
    pairs = truth.evidence.ask(_highest_columns, truth.place, *(f.place for f in by_class.values()))
    own, lead = {key: at for at, key in enumerate(by_class)}, dict.fromkeys(truth.labels, 0)
    for (key, at), rows in pairs.items():
        lead[key] += rows if own.get(key) == at else -rows
    return all(rows > 0 for rows in lead.values())


def suits_another_order(truth: Field, by_class: dict[Key, Field]) -> bool:
    """Whether the highest column would be right far more often if the columns swapped classes."""
    pairs = truth.evidence.ask(_highest_columns, truth.place, *(f.place for f in by_class.values()))
    as_given = sum(pairs[key, at] for at, key in enumerate(by_class))
    in_class, on_top = Counter[Key](), Counter[int]()
    for (key, at), rows in pairs.items():
        in_class[key] += rows
        on_top[at] += rows
    classes, columns, at_best = set(), set(), 0.0
    for (key, at), rows in sorted(pairs.items(), key=lambda pair: (-pair[1], str(pair[0]))):
        if key not in classes and at not in columns:
            classes.add(key)
            columns.add(at)
            # A column that is often the highest meets a common class by chance, and any other
            # pair meets in a row or two.
            at_best += max(rows - in_class[key] * on_top[at] / pairs.total() - 2, 0)
    return at_best >= ROWS_TO_PROVE and at_best > max(3 * as_given, truth.profile.rows / 4)


def _highest_columns(labels: Column, *columns: Column) -> Counter[tuple[Key, int]]:
    """How many rows have each label with each column as the highest. Ties do not count."""
    scores = np.stack([column.values() for column in columns], axis=1)
    clear = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    codes = labels.labels.codes[clear].astype(np.int64) * len(columns) + scores[clear].argmax(1)
    pairs: Counter[tuple[Key, int]] = Counter()
    for code, rows in zip(*np.unique(codes, return_counts=True), strict=True):
        if (key := labels.labels.keys[code // len(columns)]) is not None:
            pairs[key, int(code % len(columns))] += int(rows)
    return pairs


def is_likeliest(labels: Field, by_class: dict[Key, Field]) -> bool:
    """Whether each row's label is the class whose column is highest."""
    places = (field.place for field in by_class.values())
    rows = labels.evidence.count(_is_likeliest, (*by_class,), labels.place, *places)
    return rows >= min(f.profile.rows - f.profile.gaps for f in (labels, *by_class.values()))


def is_largest_of(field: Field, columns: Sequence[Field]) -> bool:
    """Whether a column repeats the highest of these in each row, as a confidence does."""
    places = (column.place for column in columns)
    return field.holds_fractions and _in_most_rows(
        field, field.evidence.count(_is_largest, field.place, *places)
    )


def _is_largest(own: Column, *columns: Column) -> Array:
    largest = np.max([column.values() for column in columns], axis=0)
    return np.abs(own.values() - largest) <= 0.005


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
    if not (in_one_table(first, other) and first.has_labels and other.has_labels):
        return False
    pairs = first.evidence.ask(_label_pairs, first.place, other.place)
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def _agreement(truth: Field, predicted: Field) -> tuple[float, int]:
    """Cohen's kappa of two columns of labels, and their number of rows."""
    pairs = truth.evidence.ask(_label_pairs, truth.place, predicted.place)
    true, said, rows = Counter[Key | None](), Counter[Key | None](), pairs.total()
    for (a, b), count in pairs.items():
        true[a] += count
        said[b] += count
    chance = sum(true[key] * said[key] for key in true) / rows**2
    agreed = sum(count for (a, b), count in pairs.items() if a == b) / rows
    return (agreed - chance) / (1 - chance) if chance < 1 else 0, rows


def _is_clear(association: float, rows: float) -> bool:
    """Whether a relation is three standard errors from none, or strong enough for any table."""
    return association * sqrt(rows) >= 3 or association >= 0.4


def _moments(truth: Column, predicted: Column, positive: Key | None) -> Array:
    """The count, sums and sums of products of the truth and the prediction."""
    true = truth.values() if positive is None else truth.has_label(positive) * 1.0
    said = predicted.values()
    if not (finite := np.isfinite(true) & np.isfinite(said)).all():
        true, said = true[finite], said[finite]
    with np.errstate(all="ignore"):
        sums, both = (true.sum(), said.sum()), true @ said
        return np.array(
            [[len(true), *sums], [sums[0], true @ true, both], [sums[1], both, said @ said]]
        )


def _jointly(truth: Field, other: Field, positive: Key | None) -> tuple[float, Array, Array, float]:
    """The count, means, covariances and correlation of two columns."""
    moments = truth.evidence.ask(_moments, truth.place, other.place, positive)
    with np.errstate(all="ignore"):
        rows, means = moments[0, 0], moments[0, 1:] / moments[0, 0]
        spread = moments[1:, 1:] / rows - np.outer(means, means)
        return rows, means, spread, spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])


def favoured_class(truth: Field, scores: Field, at_least: float = 0) -> Key | None:
    """Of two classes, the one whose rows clearly have the higher scores."""
    if not (truth.few_values and len(truth.labels) == 2 and in_one_table(truth, scores)):
        return None
    first, other = sorted(truth.labels, key=str)
    rows, _, _, correlation = _jointly(truth, scores, other)
    if not _is_clear(abs(correlation), rows) or abs(correlation) < at_least:
        return None
    return other if correlation > 0 else first


def rises_with(scores: Field, truth: Field) -> bool:
    """Whether the scores are clearly higher for the positive class, or for higher numbers."""
    if not (in_one_table(scores, truth) and scores.holds_numbers):
        return False
    if truth.few_values and len(truth.labels) == 2:
        favoured, pair = favoured_class(truth, scores), evident_pair(truth.labels)
        if pair or not truth.profile.numeric:
            return favoured is not None and (pair is None or favoured == pair[1])
    rows, _, _, correlation = _jointly(truth, scores, None)
    return _is_clear(correlation, rows)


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
    if not in_one_table(truth, predicted):
        return not closely and not is_off_scale(predicted, truth)
    rows, means, ((true, both), (_, said)), correlation = _jointly(truth, predicted, None)
    # Even a poor model errs by little more than the truth's own spread.
    squared_error = true + said - 2 * both + (means[0] - means[1]) ** 2
    if closely:
        return bool(squared_error < true and _is_clear(correlation, rows))
    return bool(squared_error <= 9 * true or abs(means[1] - means[0]) <= 0.25 * abs(means[0]))


def could_be_truth_of(field: Field, prediction: Field) -> bool:
    """Whether a column holds what the prediction could be of: the same classes, or the scale."""
    labels = holds_labels(prediction) and holds_labels(field) and shares_classes(field, prediction)
    if labels and (field.holds_text or len(field.labels) <= 2 * len(prediction.labels)):
        return True
    if not prediction.holds_numbers or prediction.profile.zero_or_one:
        return False
    if holds_probabilities(prediction) and field.few_values and len(field.labels) == 2:
        return evident_pair(field.labels) is not None
    return field.holds_numbers and _unexplained(field, prediction) <= 3


def follows_closely(prediction: Field, truth: Field) -> bool:
    """Whether a prediction is so good that it can hardly be of anything else."""
    if truth.profile.rows < ROWS_TO_PROVE:
        return False
    if holds_labels(prediction) and shares_classes(truth, prediction):
        if _agreement(truth, prediction)[0] >= 0.4:
            return True
    elif truth.few_values and (pair := evident_pair(truth.labels)):
        return bool(_jointly(truth, prediction, pair[1])[3] >= 0.4)
    amounts = truth.holds_numbers and not truth.profile.zero_or_one
    return amounts and _unexplained(truth, prediction) <= 0.7


def _unexplained(truth: Field, predicted: Field) -> float:
    """The mean squared error over the truth's variance."""
    _, means, ((true, both), (_, said)), _ = _jointly(truth, predicted, None)
    return (true + said - 2 * both + (means[0] - means[1]) ** 2) / true if true > 0 else np.inf


def is_off_scale(field: Field, truth: Field) -> bool:
    """Whether numbers are tenfold the truth's in most rows, or a tenth of its mean in all."""
    _, means, spread, _ = _jointly(truth, truth, None)
    size = sqrt(max(spread[0, 0], 0) + means[0] ** 2)
    if not (field.holds_numbers and size > 0):
        return False
    largest = max(-field.profile.low, field.profile.high)
    if largest <= 10 * size:
        # Where the truth has both signs, a cautious model stays near 0.
        return bool(10 * largest < abs(means[0]) and truth.profile.low * truth.profile.high >= 0)
    return 2 * field.evidence.count(_is_beyond, field.place, 10 * size) > field.profile.numbers


def _is_beyond(column: Column, size: float) -> Array:
    return np.abs(column.values()) > size


def is_copy_of(field: Field, source: Field) -> bool:
    """Whether a column is another one again: renamed, recoded, rounded, rescaled or logged."""
    if not in_one_table(field, source) or source.profile.rows < ROWS_TO_PROVE:
        return False
    if holds_labels(source):
        return len(source.labels) > 1 and are_twins(field, source)
    if not (field.holds_numbers and source.holds_numbers) or field.profile.zero_or_one:
        return False
    if field.profile.low == field.profile.high or source.profile.low == source.profile.high:
        return False
    span = source.profile.high - source.profile.low
    if not field.evidence.ask(_is_no_transform, field.place, source.place, span).all():
        return True
    # An excellent model comes near a straight line too, but on the truth's own scale.
    straight = 1 - _jointly(source, field, None)[3] ** 2 < 1e-6
    return bool(straight and _unexplained(source, field) > 1)


_TRANSFORMS = (
    np.positive,
    np.floor,
    np.log,
    np.log1p,
    np.log10,
    np.log2,
    np.sqrt,
    np.exp,
    np.expm1,
)


def _is_no_transform(copy: Column, source: Column, span: float) -> Array:
    """For each transform, 1 if some row is not the source's value under it, up to rounding."""
    given, values = copy.values(), source.values()

    @np.errstate(all="ignore")
    def differ(transforms: Sequence[np.ufunc], rows: slice) -> Array:
        wanted, own = np.array([each(values[rows]) for each in transforms]), given[rows]
        # A copy may have passed through float32, but timestamps are closer together than that.
        slack = _half_unit(own) + np.minimum(2e-7 * np.abs(wanted), 1e-5 * span) + 1e-9
        slack[[each is np.positive for each in transforms]] += 0.5 * (own % 1 == 0)
        return (~(np.abs(own - wanted) <= slack) & ~np.isnan(own + values[rows])).any(axis=1)

    # The first rows nearly always show a difference, which spares the pass over the rest.
    at_first = zip(_TRANSFORMS, differ(_TRANSFORMS, slice(100)), strict=True)
    return np.array([found or differ([each], slice(None))[0] for each, found in at_first]) * 1


def has_same_values(field: Field, other: Field) -> bool:
    """Whether two columns have the same counts or totals, in whatever order their rows are."""
    if field.profile.rows != other.profile.rows or field.profile.rows < ROWS_TO_PROVE:
        return False
    if field.holds_numbers and other.holds_numbers:
        ours, theirs = (f.evidence.ask(_moments, f.place, f.place, None) for f in (field, other))
        return bool(np.allclose(ours, theirs, rtol=1e-6, atol=0))
    if not (field.has_labels and other.has_labels):
        return False
    counts = [f.evidence.ask(_label_pairs, f.place, f.place) for f in (field, other)]
    return counts[0] == counts[1]


def holds_probabilities(field: Field) -> bool:
    """Whether a column has fractions, and at most one finite number in a hundred is past 0 or 1."""
    if not field.profile.has_fractions:
        return False
    if field.profile.within_unit:
        return True
    return 100 * field.evidence.count(_is_outside_unit, field.place) <= field.profile.numbers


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
        rounding = _half_unit(given)
        # Where the truth is 0, the relative error is infinite, and the difference below is NaN.
        return np.array(
            [
                np.count_nonzero(np.abs(given - error) - 1e-5 * error <= room + rounding)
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
    if not in_one_table(predicted, truth):
        return False
    if holds_labels(predicted) and shares_classes(truth, predicted):
        if _is_clear(*_agreement(truth, predicted)):
            return True
        if not truth.profile.numeric or len(truth.labels) <= 2:
            return False
    return tracks(truth, predicted, closely=True)


def is_row_counter(field: Field) -> bool:
    """Whether a column runs 0, 1, 2 or 1, 2, 3 and so on, in any order."""
    values = field.profile
    runs = values.whole and values.low in (0, 1) and values.high - values.low + 1 == values.numbers
    if not (runs and values.numbers > 3):
        return False
    # Each number comes once only if the mean and the variance are those of the whole run.
    rows, means, spread, _ = _jointly(field, field, None)
    expected = (values.low + values.high) / 2, (rows**2 - 1) / 12
    return bool(np.allclose((means[0], spread[0, 0]), expected, rtol=1e-9))
