"""Rules such as `auc>=0.9 where region=north` or `gap(f1)<0.1`, and whether values meet them."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from evalkit.choices import one_of
from evalkit.errors import InputError, quoted
from evalkit.findings import Gate, Row, Slice, slice_name, slicing_of
from evalkit.flags import Flag
from evalkit.metrics import Metric, distinct, named_metric
from evalkit.options import Amounts, Names, each, split_names
from evalkit.predictions import Array
from evalkit.sections import Gap, GapAndRatio, Gaps
from evalkit.stats.calibration_error import why_no_interval
from evalkit.stats.scopes import Scope, parse_scope, split_rules

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
# 0.1 + 0.7 is 0.7999999999999999, and must still meet >=0.8.
_ROUNDING = 1e-14
_ENDS = ("low", "high")
_GAP, _RATIO = _BETWEEN_SLICES = ("gap", "ratio")


@dataclass(frozen=True)
class Rule:
    text: str
    metric: Metric
    symbol: str
    bound: float
    of: str | None = None
    """What it judges if not the value: an end of the interval, or a gap or ratio of slices."""
    scope: Scope = field(default_factory=Scope)

    @property
    def subject(self) -> str:
        return f"{self.of}({self.metric.name})" if self.of else self.metric.name

    @property
    def is_floor(self) -> bool:
        return self.symbol.startswith(">")

    @property
    def judges_better_end(self) -> bool:
        better = ("high", "higher") if self.is_floor else ("low", "lower")
        return (self.of, self.metric.direction) == better

    def holds(self, values: Array | float, scale: float = 0) -> Array:
        """Whether each value meets the rule. An undefined value (NaN) never does.

        A difference carries the rounding of what was subtracted, whose size is `scale`.
        """
        level = np.abs(values - self.bound) <= _ROUNDING * max(abs(self.bound), scale)
        return _OPERATORS[self.symbol](np.where(level, self.bound, values), self.bound)


def parse_rules(
    given: Names | None, flag: str, extra: Sequence[Metric] = (), fitting: bool = True
) -> list[Rule]:
    """A fit has one value of each metric, so its rules take no slices, models or intervals."""
    split = partial(split_rules, names=[metric.name for metric in extra if "," in metric.name])
    rules = [_parse(text, flag, extra) for text in _entries(given, flag, split)]
    for rule in rules if fitting else ():
        if reason := _why_not_in_a_fit(rule, flag):
            raise InputError(
                f"{Flag(flag)} cannot hold {quoted(rule.text, 200)} here: {reason}. `score` and "
                f"`compare` take it with {Flag('--require')}, on what the fit predicts for new "
                "rows."
            )
    return rules


def _why_not_in_a_fit(rule: Rule, flag: str) -> str | None:
    if rule.of in _BETWEEN_SLICES or rule.scope.of_slices:
        return "a fit has no slices"
    if rule.scope.conditions:
        return "it judges the fitted result alone, and none of the models that go into it"
    if rule.of and flag == "--subject-to":
        return f"the search has no intervals ({Flag('--confidence')} adds a margin)"
    return "cross-fitted values have no interval" if rule.of else None


def _entries(
    given: Names | None, flag: str, split: Callable[[str], list[str]] = split_names
) -> list[str]:
    """Split the option. An empty one is refused, lest an unset shell variable disable a gate."""
    entries = [split(str(value)) for value in each(given)]
    if not all(entries):
        raise InputError(f"{Flag(flag)} is empty. Give it a value, or leave it out.")
    return list(chain(*entries))


def _parse(text: str, flag: str, extra: Sequence[Metric]) -> Rule:
    # A column of values may have any name, such as `score>3`.
    odd = "".join(f"{re.escape(m.name)}|" for m in extra if re.search("[<>=]", m.name))
    match = re.fullmatch(rf"(?s)((?:{odd}[^<>=])+)(>=|<=|>|<)\s*(\S+)\s*(.*)", text)
    bound = to_number(re.sub("%$", "e-2", match[3])) if match else None
    if match is None or bound is None:
        raise InputError(
            f"{Flag(flag)} takes a metric, one of >= <= > <, and a number, as in 'auc>=0.9'; it is "
            f"{quoted(text)}. Quote it, or the shell takes > for a redirection."
        )
    name, of, scope = match[1], None, parse_scope(match[4], text)
    call = re.fullmatch(r"(\w+)\s*\((.+)\)\s*", name)
    if call and name.strip().casefold() not in (metric.name.casefold() for metric in extra):
        name, of = (
            call[2],
            one_of(call[1], (*_ENDS, *_BETWEEN_SLICES), "The word before a rule's bracket"),
        )
    if scope.overall and of in _BETWEEN_SLICES:
        raise InputError(
            f"{quoted(text, 200)}: a {of} lies between slices, so it is not `overall`."
        )
    rule = Rule(text, named_metric(name, extra), match[2], bound, of, scope)
    _refuse_unclear_percent(rule, flag, in_percent=match[3].endswith("%"))
    _refuse_if_always_met(rule, flag)
    _refuse_if_helped_by_outliers(rule)
    return rule


def _refuse_unclear_percent(rule: Rule, flag: str, in_percent: bool) -> None:
    """Nearly any model meets mape<=10, which is 1000%. So such metrics take a percent sign."""
    text, name = quoted(rule.text, 200), rule.metric.name
    if in_percent and not rule.metric.often_in_percent:
        raise InputError(
            f"{Flag(flag)} takes a plain number for {name}, so 5% is 0.05; it is {text}."
        )
    if rule.metric.often_in_percent and rule.bound > 1 and not (in_percent or rule.is_floor):
        as_given = f"{100 * rule.bound:g}%"
        raise InputError(
            f"{name} is a fraction, so {Flag(flag)} {text} would let an error of {as_given} pass. "
            f"Write the bound as {rule.bound:g}% or, if that is meant, as {as_given}."
        )


def _refuse_if_helped_by_outliers(rule: Rule) -> None:
    """Refuse a gate on an interval's better end, which a single outlier could improve."""
    if rule.judges_better_end and rule.metric.needs == "values" and not rule.metric.averages_marks:
        raise _helped_by(rule, "one wild prediction")


def _helped_by(rule: Rule, damage: str) -> InputError:
    name = rule.metric.name
    return InputError(
        f"{quoted(rule.text, 200)} judges the better end of the interval, so {damage} would help "
        f"a model to pass. Bound {name} itself, or {_ENDS[not rule.is_floor]}({name})."
    )


def _refuse_if_always_met(rule: Rule, flag: str) -> None:
    """Refuse a bound that no value can miss. It is nearly always 5 typed for 0.05."""
    low, high = rule.metric.bounds
    low, high = {_GAP: (0, high - low), _RATIO: (0, 1)}.get(rule.of or "", (low, high))
    worst = low if rule.is_floor else high
    # A constraint at the very end of the range, such as recall>=0, is let pass. A gate is not.
    if rule.holds(worst) and (flag == "--require" or rule.bound != worst):
        raise InputError(
            f"Nothing can miss {Flag(flag)} {quoted(rule.text, 200)}, as {rule.subject} lies "
            f"between {low:g} and {high:g}. A bound is in the metric's own units, so 5% is 0.05."
        )


def parse_amounts(
    given: Amounts | None, flag: str, example: str, names: Sequence[str] = ()
) -> dict[str, float]:
    """Pairs such as `fp=1,fn=5`. A comma in one of the `names` parts nothing."""
    amounts: dict[str, float] = {}
    if isinstance(given, Mapping):
        pairs = [f"{name}={amount}" for name, amount in given.items()]
    else:
        pairs = _entries(given, flag, partial(split_names, whole=names))
    for text in pairs:
        name, _, number = (part.strip() for part in text.rpartition("="))
        amount = to_number(number)
        if not name or amount is None or name in amounts:
            raise InputError(
                f"{Flag(flag)} takes NAME=NUMBER, each name once, as in {example}; it has "
                f"{quoted(text)}."
            )
        amounts[name] = amount
    return amounts


def to_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def with_intervals(rules: Iterable[Rule]) -> list[Metric]:
    """The metrics whose intervals the rules judge."""
    return distinct(rule.metric for rule in rules if rule.of in _ENDS)


def judge(rules: Iterable[Rule], rows: Sequence[Row]) -> tuple[Gate, ...]:
    """Each rule must hold for every value in its scope."""
    return tuple(
        (_gate_on_gaps if rule.of in _BETWEEN_SLICES else _gate_on_values)(rule, rows)
        for rule in rules
    )


class MeasuredGap(NamedTuple):
    entry: Gap
    ends: list[tuple[float, Slice]]
    """The smallest value and the largest, each with its slice."""

    @property
    def with_ratio(self) -> GapAndRatio:
        """A ratio means nothing if a value is negative, or if all are 0."""
        low, high = (value for value, _ in self.ends) if self.ends else (0, 0)
        return GapAndRatio(*self.entry, low / high if low >= 0 and high > 0 else None)


def measure_gaps(rows: Sequence[Row], scope: Scope, rule: str) -> Iterator[MeasuredGap]:
    """A gap for each model and slicing. The rows are of one metric, and in the scope."""
    fixed, slicings = scope.of_slices, dict[tuple[str, str], list[Row]]()
    where = " and ".join(f"{name}={value}" for name, value in fixed.items())
    for row in rows:
        if row.slice and row.slice.keys() - fixed.keys():
            by = ",".join(slicing_of(row.slice)) + f" where {where}" * bool(where)
            slicings.setdefault((row.model, by), []).append(row)
    if not slicings:
        raise InputError(
            f"The rule {quoted(rule, 200)} has no slices to compare. It needs {Flag('--by')}, "
            "with a column that the rule's conditions leave free."
        )
    for (model, by), slices in slicings.items():
        defined = [(row.value, row.slice) for row in slices if row.value is not None]
        ends = [pick(defined, key=itemgetter(0)) for pick in (min, max) if len(defined) > 1]
        gap = ends[1][0] - ends[0][0] if ends else None
        yield MeasuredGap(Gap(model, slices[0].metric, by, gap), ends)


def gap_sections(rules: Iterable[Rule], rows: Sequence[Row]) -> list[Gaps]:
    """The section of the gaps that the rules judge, if any does."""
    between = [rule for rule in rules if rule.of in _BETWEEN_SLICES]
    ratios = any(rule.of == _RATIO for rule in between)
    gaps = (gap for rule in between for gap in _gaps(rule, rows))
    entries = [gap.with_ratio if ratios else gap.entry for gap in gaps]
    return [Gaps(list(dict.fromkeys(entries)))] if entries else []


def _in_scope(rule: Rule, rows: Sequence[Row]) -> list[Row]:
    return rule.scope.select([row for row in rows if row.metric == rule.metric.name], rule.text)


def _gaps(rule: Rule, rows: Sequence[Row]) -> Iterator[MeasuredGap]:
    return measure_gaps(_in_scope(rule, rows), rule.scope, rule.text)


def _gate_on_values(rule: Rule, rows: Sequence[Row]) -> Gate:
    judged = _in_scope(rule, rows)
    if rule.judges_better_end and any(row.runs for row in judged):
        raise _helped_by(rule, "one ruined run")
    values = np.array([getattr(row, rule.of or "value") for row in judged], dtype=float)

    def in_words(at: int) -> str:
        row = judged[at]
        where = f"{row.model} on {slice_name(row.slice)}" if row.slice else row.model
        if np.isnan(values[at]):
            reason = row.undefined or why_no_interval(rule.metric) or "these rows give no interval"
            return f"{where}: {rule.subject} is undefined ({reason})"
        return f"{where}: {rule.subject} is {_shown(values[at], rule)}"

    places = [[(row.model, row.slice)] for row in judged]
    return _gate(rule, values, rule.holds(values), in_words, places)


def _gate_on_gaps(rule: Rule, rows: Sequence[Row]) -> Gate:
    gaps = list(_gaps(rule, rows))
    values = np.array([getattr(gap.with_ratio, rule.of or _GAP) for gap in gaps], dtype=float)
    scales = (max((abs(value) for value, _ in gap.ends), default=0) for gap in gaps)

    def in_words(at: int) -> str:
        (model, _, by, gap), ends = gaps[at]
        start = f"{model} by {by}: {rule.subject} is"
        if gap is None:
            return f"{start} undefined (fewer than two slices have a value)"
        low, high = (f"{value:.4g} ({slice_name(where)})" for value, where in ends)
        shown = "undefined" if np.isnan(values[at]) else _shown(values[at], rule)
        return f"{start} {shown}, between {low} and {high}"

    places = [[(gap.entry.model, where) for _, where in gap.ends] for gap in gaps]
    return _gate(rule, values, np.array([*map(rule.holds, values, scales)]), in_words, places)


def _gate(
    rule: Rule,
    values: Array,
    holds: Array,
    in_words: Callable[[int], str],
    places: Sequence[Sequence[tuple[str, Slice]]],
) -> Gate:
    """`places` has the models and slices behind each value."""
    failed = np.flatnonzero(~holds).tolist()
    closest = int(values.argmin() if rule.is_floor else values.argmax())
    on = tuple((model, rule.metric.name, where) for at in failed for model, where in places[at])
    return Gate(
        rule.text, not failed, tuple(map(in_words, failed)), in_words(closest), failed_on=on
    )


def _shown(value: float, rule: Rule) -> str:
    """With enough digits to show that it misses the bound."""
    near = abs(value - rule.bound) <= 1e-3 * abs(rule.bound) or abs(value) >= 1e4
    return f"{value:.{12 if near else 4}g}"
