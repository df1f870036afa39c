"""A spreadsheet's row of totals is no observation. It is known by its figures."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.doubts import Doubt
from evalkit.errors import InputError
from evalkit.findings import Notice
from evalkit.predictions import Array
from evalkit.reading.evidence import Field, RowTest
from evalkit.reading.table_roles import TableRoles
from evalkit.tables.arrow import any_of, take
from evalkit.tables.column import Column
from evalkit.tables.table import SMALL_ROWS

_SUMS = ("total", "sum", "summe", "gesamt", "합계", "총계", "총합", "소계", "合計", "合计")
_MEANS = ("average", "avg", "mean", "median", "overall", "all", "평균")
_SUM = rf"(?i:(grand|sub|overall)? ?({'|'.join(_SUMS)})s?)[.:]?( ?\(.*\))?"
_SUM_OR_MEAN = rf"({_SUM}|(?i:{'|'.join(_MEANS)})[.:]?)"
_SUM_LABEL, _ANY_LABEL = (f"(.* )?{word}|{word} .*" for word in (_SUM, _SUM_OR_MEAN))
_STATISTICS = {
    "least": r"min(imum)?",
    "most": r"max(imum)?",
    "count": r"count|n",
    "deviation": r"(std?|standard)\.? ?dev(iation|\.?[sp])?|std|sd",
    "variance": r"var(iance|\.?[sp])?",
}
_STATISTIC_WORDS = (
    *("min", "minimum", "max", "maximum", "count"),
    *("std", "stdev", "stddev", "deviation", "variance"),
)
_FOOTER = rf"(?i:{'|'.join(_STATISTICS.values())}|[257][05]%|range|mode)[.:]?|{_SUM_OR_MEAN}"
_LABEL_COLUMNS = 10
_MOST_LABELLED_ROWS = 1000
_MOST_UNLABELLED_ROWS = 100
_FEW_GRADES = 10
_FAR_LARGER = 5
_ROWS_THAT_RULE_OUT_CHANCE = 10
_REMOVE = "{} marks a row of totals, which is no observation. Remove the row."


def check_totals(roles: TableRoles, scored: Sequence[Field]) -> Iterator[Notice]:
    """`scored` holds the table's truth and predictions."""
    numeric = [field for field in scored if field.profile.numeric]
    figures = numeric[:1] + numeric[1:][-1:]
    # Among classes, a row of totals shows as another truth, or as a score above 1.
    first, named = scored[0].profile, scored[0].holds_text
    plain = roles.truth and (named or (first.zero_or_one and not first.words))
    if not figures or (plain and figures[-1].profile.within_unit) or "query" in roles.by_role:
        return
    # Rows of classes often repeat one another or equal a mean, so only a word for a sum counts.
    graded = all(f.profile.whole and f.profile.high <= f.profile.low + _FEW_GRADES for f in figures)
    pattern = _SUM_LABEL if named or graded else _ANY_LABEL
    ids = [at for role, at in roles.by_role.items() if role == "id"]
    wordless = {field.place.position for field in numeric if not field.profile.words}
    leading = range(len(roles.table.header))[:_LABEL_COLUMNS]
    labels = [at for at in dict.fromkeys([*leading, *ids]) if at not in wordless]
    # Among very many rows, a footer moves no value unless it is a count that towers over them.
    own = figures[0].profile
    footers = own.rows <= SMALL_ROWS or 0 < own.rows - own.high <= _MOST_UNLABELLED_ROWS
    words = (*_SUMS, *_MEANS, *(_STATISTIC_WORDS if footers else ()))
    if labels and roles.evidence.ask(_mentions, figures[0].place, words) > 0:
        for at in (at for at in labels if _may_label_rows(roles.field(at), figures)):
            yield from _check_labelled_rows(roles.field(at), pattern, figures, at in ids)
            yield from _check_statistics(roles.field(at), figures, graded)
    # A row whose id another file has too is an observation, unless several figures say otherwise.
    if len(figures) > 1 or not roles.ids or len(roles.evidence.tables) == 1:
        yield from _check_largest_rows(figures)
    if not graded and len(figures) > 1:
        yield from _check_row_of_means(roles, figures)


def _doubt(field: Field, problem: str, test: RowTest, *arguments: Hashable) -> Iterator[Doubt]:
    """A doubt about the first cell that the test marks, worded as a refusal of it would be."""
    try:
        field.refuse(problem, test, *arguments)
    except InputError as located:
        yield Doubt("possible_totals", str(located))


def _mentions(column: Column, words: Sequence[str]) -> int:
    """Most files have none of the words, and their other columns are then never fetched."""
    return int(column.table.may_mention(words))


@dataclass(frozen=True, eq=False)
class _Blocks:
    """A table as a sequence of blocks: each row labelled like a total, and the runs between."""

    labels: list[str]
    """Each block's label, or '' for a run of ordinary rows."""
    sums: Array
    sizes: Array
    largest: Array
    """The largest magnitude among the ordinary rows, for each column of figures."""
    squares: Array

    @classmethod
    def of(cls, labels: Column, pattern: str, *figures: Column) -> "_Blocks":
        marked = labels.matching(pattern)
        values = np.stack([column.values() for column in figures], axis=1)
        rows = np.flatnonzero(marked)[:_MOST_LABELLED_ROWS]
        ordinary = np.nan_to_num(values[~marked], posinf=0, neginf=0)
        # Runs get the even numbers, and the labelled rows go between them.
        run, count = 2 * np.searchsorted(rows, np.flatnonzero(~marked)), 2 * len(rows) + 1
        sums = np.stack([np.bincount(run, column, count) for column in ordinary.T], axis=1) * 1.0
        sums[1::2], names = values[rows], [""] * count
        names[1::2] = take(labels.text(), rows).to_pylist() if len(rows) else []
        largest, squares = np.abs(ordinary).max(axis=0, initial=0), np.square(ordinary).sum(axis=0)
        return cls(names, sums, np.bincount(run, minlength=count), largest, squares)

    def __add__(self, other: "_Blocks") -> "_Blocks":
        def joined(ours: Array, theirs: Array) -> Array:
            return np.concatenate([ours[:-1], ours[-1:] + theirs[:1], theirs[1:]])

        return _Blocks(
            self.labels + other.labels[1:],
            joined(self.sums, other.sums),
            joined(self.sizes, other.sizes),
            np.maximum(self.largest, other.largest),
            self.squares + other.squares,
        )

    def summaries(self) -> Array:
        """Whether each labelled row's figures sum up other rows, or are too large to be a row."""
        figures, runs, sizes = self.sums[1::2], self.sums[::2], self.sizes[::2, None]
        total, rows = runs.sum(axis=0), max(sizes.sum(), 1)
        spread = np.sqrt(np.maximum(self.squares / rows - (total / rows) ** 2, 0))
        # A spreadsheet saves a figure as rounded as it shows it.
        slack = np.minimum(0.02 * np.abs(figures), 0.05 * spread) + 1e-9 * np.abs(figures)
        called_sum = np.array(
            [[bool(re.fullmatch(_SUM_LABEL, name))] for name in self.labels[1::2]]
        )
        agrees = called_sum & (np.abs(figures) > 2 * self.largest)
        agrees &= rows > _ROWS_THAT_RULE_OUT_CHANCE
        agrees |= np.abs(np.nansum(figures, axis=0) - total) <= slack
        for sums, count in (runs[:-1], sizes[:-1]), (runs[1:], sizes[1:]), (total, rows):
            is_sum = np.abs(figures - sums) <= slack * np.sqrt(count)
            is_mean = np.abs(figures - sums / count) <= np.minimum(slack, _last_digit(figures))
            agrees |= ((count > 1) & (is_sum | is_mean)) | (called_sum & (count == 1) & is_sum)
        blank = np.isnan(figures)
        return np.asarray((agrees | blank).all(axis=1) & np.nan_to_num(figures).any(axis=1))


def _last_digit(figures: Array) -> Array:
    """What the last decimal of each figure is worth, down to the precision of float32."""
    units = [np.where(figures.round(digits) == figures, 0.1**digits, 0) for digits in range(7)]
    return np.asarray(np.max(units, axis=0) + 1e-6 * np.abs(figures))


def _may_label_rows(labels: Field, figures: Sequence[Field]) -> bool:
    # Objects and lists are no labels, and may be most of a file.
    first = labels.preview
    if not first.numeric and all(cell.startswith(("{", "[")) for cell in first.cells):
        return False
    return (labels in figures or not first.fractional) and labels.profile.words > 0


def _check_labelled_rows(
    labels: Field, pattern: str, figures: Sequence[Field], is_id: bool
) -> Iterator[Notice]:
    with np.errstate(all="ignore"):
        blocks = labels.evidence.ask(_Blocks.of, labels.place, pattern, *(f.place for f in figures))
        if not len(names := np.array(blocks.labels[1::2], dtype=object)):
            return
        summaries = blocks.summaries()
    # A class or a slice may be called Average, so a label is refused only if all its rows sum up
    # other rows.
    if totals := sorted({*names} - {*names[~summaries]}):
        labels.refuse(_REMOVE, Column.matching, any_of(totals))
    if is_id and labels.profile.numeric and (words := {*names} - {"ALL"}):
        labels.refuse(_REMOVE, Column.matching, any_of(sorted(words)))
    medians = [at for at, name in enumerate(names) if name.casefold() == "median"]
    if len(medians) == 1 and all(map(_is_median, figures, blocks.sums[1::2][medians[0]])):
        labels.refuse(_REMOVE, Column.matching, "(?i:median)")
    called_sum = [at for at, name in enumerate(names) if re.fullmatch(_SUM, name)]
    # A total may count rows that are gone, but is never less than those that are here.
    own, others = blocks.sums[1::2][called_sum], blocks.sums[::2].sum(axis=0)
    if len(called_sum) == 1 and (np.abs(own) >= np.abs(others)).all():
        problem = "{} may mark a row of totals, though the figures do not add up. If so, remove it."
        yield from _doubt(labels, problem, Column.matching, _SUM)


@dataclass(frozen=True, eq=False)
class _Footers:
    """The rows that are labelled like a statistic, and what the other rows come to."""

    rows: list[tuple[str, Array]]
    moments: Array
    """The count, the sum and the sum of squares of each column of figures."""
    least: Array
    most: Array

    @classmethod
    def of(cls, labels: Column, *figures: Column) -> "_Footers":
        marked = labels.matching(_FOOTER)
        values = np.stack([column.values() for column in figures], axis=1)
        at, others = np.flatnonzero(marked)[:_MOST_LABELLED_ROWS], values[~marked]
        names = take(labels.text(), at).to_pylist() if len(at) else []
        return cls(
            [*zip(names, values[at], strict=True)],
            np.array([np.nansum(own, axis=0) for own in (np.isfinite(others), others, others**2)]),
            np.fmin.reduce(others, initial=np.inf),
            np.fmax.reduce(others, initial=-np.inf),
        )

    def __add__(self, other: "_Footers") -> "_Footers":
        least, most = np.minimum(self.least, other.least), np.maximum(self.most, other.most)
        return _Footers(self.rows + other.rows, self.moments + other.moments, least, most)

    def agreeing(self) -> list[str]:
        """The labels that come once, and whose figures are that statistic of the other rows."""
        count, total, squares = self.moments
        variances = (squares - total**2 / count) / np.array([count, count - 1])
        expected = {"least": [self.least], "most": [self.most], "count": [count]}
        expected |= {"variance": [*variances], "deviation": [*np.sqrt(variances)]}
        times = Counter(name for name, _ in self.rows)
        return [
            name
            for name, figures in self.rows
            for statistic, pattern in _STATISTICS.items()
            if times[name] == 1 and re.fullmatch(f"(?i:{pattern})[.:]?", name)
            if any(_are_rounded(figures, values) for values in expected[statistic])
        ]


def _are_rounded(figures: Array, values: Array) -> bool:
    slack = np.minimum(0.51 * _last_digit(figures), 0.02 * np.abs(values))
    blank = np.isnan(figures)
    return bool(((np.abs(figures - values) <= slack) | blank).all() and not blank.all())


def _check_statistics(labels: Field, figures: Sequence[Field], graded: bool) -> Iterator[Doubt]:
    """Refuse two such rows, and doubt one. Where chance explains more, doubt only two."""
    with np.errstate(all="ignore"):
        found = labels.evidence.ask(_Footers.of, labels.place, *(f.place for f in figures))
        names = sorted(found.agreeing())
    problem = "{} marks a row that sums up the others, which is no observation. Remove such rows."
    # Someone may be called Max, and tie for the top.
    extremes = all(name.casefold().startswith(("min", "max")) for name in names)
    by_chance = graded or (extremes and len(figures) == 1)
    if len(names) > 1 and not by_chance:
        labels.refuse(problem, Column.matching, any_of(names))
    if len(names) > (1 if by_chance else 0):
        problem = "{} may mark a row that sums up the others, as its figures do. If so, remove it."
        yield from _doubt(labels, problem, Column.matching, any_of(names))


def _is_median(field: Field, figure: float) -> bool:
    rows = field.profile.numbers
    beyond = (field.evidence.count(_is_beyond, field.place, figure, side) for side in (-1, 1))
    return rows > _ROWS_THAT_RULE_OUT_CHANCE and max(beyond) <= rows / 2


def _is_beyond(column: Column, figure: float, side: int) -> Array:
    return np.asarray(np.sign(column.values() - figure) == side)


@dataclass(frozen=True, eq=False)
class _LargestRows:
    """The rows whose first figure is the largest in magnitude, and the sums of all rows."""

    figures: Array
    sums: Array

    @classmethod
    def of(cls, *columns: Column) -> "_LargestRows":
        values = [column.values() for column in columns]
        if not all(column.parsed.all_finite for column in columns):
            values = [np.nan_to_num(v, posinf=0, neginf=0) for v in values]
        return cls.of_finite(values)

    @classmethod
    def of_finite(cls, values: Sequence[Array]) -> "_LargestRows":
        # A sample sets a bar that few rows pass, which saves sorting them all.
        first, step = values[0], max(10, len(values[0]) // 10_000)
        if len(sample := np.abs(first[::step])) > _MOST_UNLABELLED_ROWS:
            at_bar = sample.argpartition(-_MOST_UNLABELLED_ROWS - 1)[-_MOST_UNLABELLED_ROWS - 1]
            passes = first > sample[at_bar]
            passes |= first < -sample[at_bar]
            # One row at the bar stands for its ties, so that the next largest is always known.
            passes[at_bar * step] = True
            rows = passes.nonzero()[0]
            rows = rows[_largest(first[rows])]
        else:
            rows = _largest(first)
        return cls(np.array([v[rows] for v in values]).T, np.array([v.sum() for v in values]))

    def __add__(self, other: "_LargestRows") -> "_LargestRows":
        figures = np.concatenate([self.figures, other.figures])
        return _LargestRows(figures[_largest(figures[:, 0])], self.sums + other.sums)

    def totals(self) -> int:
        """How many of the largest rows add up to all the others, or 0 if none do."""
        if not len(self.figures):
            return 0
        sizes, sums = np.abs(self.figures[:, 0]), self.sums.tolist()
        # Totals end where the next row is far smaller.
        ends = sorted({0, *(sizes[:-1] > 2 * sizes[1:]).nonzero()[0].tolist(), len(sizes) - 1})
        so_far = self.figures.cumsum(axis=0)
        # With a grand total beside the subtotals, every figure is in the table three times.
        for copies, grand in ((2, [0.0] * len(sums)), (3, self.figures[0].tolist())):
            for end in ends:
                columns = zip(so_far[end].tolist(), grand, sums, strict=True)
                agree = (abs(copies * (own - g) - s) <= 1e-5 * abs(s) for own, g, s in columns)
                if all(agree) and self.figures[end].all():
                    return end + 1
        return int(self.nearly_total(times_larger=50))

    def nearly_total(self, times_larger: int) -> bool:
        """Whether a row that dwarfs the rest is their sum but for a gap or a row of means."""
        if len(self.figures) < 2:
            return False
        top, next_size = self.figures[0], abs(self.figures[1, 0])
        return all(
            abs(own) > times_larger * next_size and abs(2 * own - total) <= 2 * next_size
            for own, total in zip(top.tolist(), self.sums.tolist(), strict=True)
        )


def _largest(values: Array) -> Array:
    """The positions of the largest magnitudes, falling."""
    return (-np.abs(values)).argsort()[:_MOST_UNLABELLED_ROWS]


def may_hold_totals(*figures: Array) -> bool:
    """Whether columns of finite numbers, with no labels beside them, need a closer look."""
    found = _LargestRows.of_finite(figures)
    return bool(found.totals()) or found.nearly_total(_FAR_LARGER)


def _is_nonzero(column: Column) -> Array:
    return np.isfinite(column.values()) & (column.values() != 0)


def _check_largest_rows(figures: Sequence[Field]) -> Iterator[Notice]:
    """Doubt the largest rows if they are sums of the others, since totals may have no label."""
    with np.errstate(all="ignore"):
        found = figures[0].evidence.ask(_LargestRows.of, *(field.place for field in figures))
        totals, nearly = found.totals(), found.nearly_total(_FAR_LARGER)
    nonzero_rows = figures[0].evidence.count(_is_nonzero, figures[0].place) if totals else 0
    if totals and nonzero_rows > _ROWS_THAT_RULE_OUT_CHANCE * totals:
        others = "the other rows" if totals == 1 else f"other rows, as are {totals - 1} more"
        problem = f"{{}} is the sum of {others}. A row of totals is no observation: remove it."
        yield from _doubt(figures[0], problem, _equals, float(found.figures[0, 0]))
    # A cell that is no number spoils the sums, and is refused in its own right.
    elif any(field.profile.words or field.profile.gaps for field in figures):
        return
    elif len(figures) > 1 and (nearly or 0 < 3 * totals < nonzero_rows):
        problem = "{} is about the sum of the others. If the row holds totals, remove it."
        yield from _doubt(figures[0], problem, _equals, float(found.figures[0, 0]))


def _check_row_of_means(roles: TableRoles, figures: Sequence[Field]) -> Iterator[Doubt]:
    """Doubt the only row with no name, if it holds the means of the others.

    A named row is let pass, because the middle row of a series may hold the means too.
    """
    places = [field.place for field in figures]
    leading = map(roles.place, range(len(roles.table.header))[:_LABEL_COLUMNS])
    if not (others := [place for place in leading if place not in places]):
        return
    # Among very many rows, one more that holds the means moves no value.
    if not roles.evidence.ask_if_small(_has_row_of_means, *places):
        return
    for labels in (roles.field(place.position) for place in others):
        if roles.evidence.ask_if_small(_lacks_name, labels.place, *places):
            problem = "the row has no name, and holds the means of the others. If so, remove it."
            yield from _doubt(labels, problem, _is_blank)
            return


def _holds_means(*figures: Column) -> Array:
    """The rows whose figures are their columns' means, to the last digit."""
    near = np.ones(figures[0].size, bool)
    for values in (column.values() for column in figures):
        finite = values[np.isfinite(values)]
        mean, spread = (finite.mean(), finite.std()) if len(finite) > 2 else (np.nan, 0)
        near &= np.abs(values - mean) <= 0.01 * spread
        near[near] = np.abs(values[near] - mean) <= _last_digit(values[near])
        if not near.any():
            break
    return near


def _has_row_of_means(*figures: Column) -> bool:
    with np.errstate(all="ignore"):
        return bool(_holds_means(*figures).any())


def _is_blank(labels: Column) -> Array:
    return labels.matching("")


def _lacks_name(labels: Column, *figures: Column) -> bool:
    """Whether just one row has no label, and it holds the means."""
    blank = _is_blank(labels)
    return bool(blank.sum() == 1 and _holds_means(*figures)[blank].all())


def _equals(column: Column, figure: float) -> Array:
    return column.values() == figure
