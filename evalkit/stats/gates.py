"""Rules such as `auc>=0.9`, and whether values meet them."""

import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError, quoted
from evalkit.metrics import Metric, named_metric
from evalkit.options import Amounts, Names, each, split_names
from evalkit.predictions import Array
from evalkit.results import Gate, Row, slice_name

_OPERATORS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
# 0.1 + 0.7 is 0.7999999999999999, and must still meet >=0.8.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Rule:
    text: str
    metric: Metric
    symbol: str
    bound: float

    @property
    def is_floor(self) -> bool:
        return self.symbol.startswith(">")

    def holds(self, values: Array | float) -> Array:
        """Whether each value meets the rule. An undefined value (NaN) never does."""
        level = np.abs(values - self.bound) <= _ROUNDING * abs(self.bound)
        return _OPERATORS[self.symbol](np.where(level, self.bound, values), self.bound)


def parse_rules(given: Names | None, flag: str, extra: Sequence[Metric] = ()) -> list[Rule]:
    return [_parse(text, flag, extra) for text in _entries(given, flag)]


def _entries(given: Names | None, flag: str) -> list[str]:
    """Split the option. An empty one is refused, lest an unset shell variable disable a gate."""
    if not all(map(split_names, each(given))):
        raise InputError(f"{flag} is empty. Give it a value, or leave it out.")
    return split_names(given)


def _parse(text: str, flag: str, extra: Sequence[Metric]) -> Rule:
    match = re.fullmatch(r"([^<>=]+)(>=|<=|>|<)\s*([^<>=]+)", text)
    bound = to_number(match[3]) if match else None
    if match is None or bound is None:
        raise InputError(
            f"{flag} takes a metric, one of >= <= > <, and a number, as in 'auc>=0.9'; it is "
            f"{quoted(text)}. Quote it, or the shell takes > for a redirection."
        )
    return Rule(text, named_metric(match[1], extra), match[2], bound)


def parse_amounts(given: Amounts | None, flag: str, example: str) -> dict[str, float]:
    """Pairs such as `fp=1,fn=5`."""
    amounts: dict[str, float] = {}
    if isinstance(given, Mapping):
        pairs = [f"{name}={amount}" for name, amount in given.items()]
    else:
        pairs = _entries(given, flag)
    for text in pairs:
        name, _, number = (part.strip() for part in text.rpartition("="))
        amount = to_number(number)
        if not name or amount is None or name in amounts:
            raise InputError(
                f"{flag} takes NAME=NUMBER, each name once, as in {example}; it has {quoted(text)}."
            )
        amounts[name] = amount
    return amounts


def to_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def judge(rules: Iterable[Rule], rows: Sequence[Row]) -> tuple[Gate, ...]:
    """Each rule must hold for every row of its metric."""
    gates = []
    for rule in rules:
        judged = [row for row in rows if row.metric == rule.metric.name]
        holds = rule.holds(np.array([row.value for row in judged], dtype=float))
        failures = tuple(
            _failure(row, rule.bound) for row, ok in zip(judged, holds, strict=True) if not ok
        )
        gates.append(Gate(rule.text, not failures, failures))
    return tuple(gates)


def _failure(row: Row, bound: float) -> str:
    where = f"{row.model} on {slice_name(row.slice)}" if row.slice else row.model
    if row.value is None:
        return f"{where}: {row.metric} is undefined ({row.undefined})"
    # Enough digits to show that it misses the bound.
    near = abs(row.value - bound) <= 1e-3 * abs(bound) or abs(row.value) >= 1e4
    return f"{where}: {row.metric} is {row.value:.{12 if near else 4}g}"
