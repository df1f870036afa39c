"""Turn the prices of --cost into a metric, and refuse prices that reward mistakes."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

from evalkit.errors import InputError, listed, quoted
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.metrics.cost import Price, cost_metric, row_prices
from evalkit.metrics.decisions import CELLS
from evalkit.metrics.registry import Extra
from evalkit.options import (
    Costs,
    each,
    split_names,
)
from evalkit.predictions import (
    Predictions,
)
from evalkit.stats.gates import to_number

_WRONG_AND_RIGHT = (("fp", "tn"), ("fn", "tp"))
_NO_PENALTY = "must make some mistake cost more than the right decision."


def cost_metrics(cost: Costs | None) -> list[Metric]:
    """The metric `cost`, if there are prices."""
    prices: dict[str, Any] = {}
    for name, given in _pairs(cost):
        cell, price = str(name).strip().casefold(), _price(given)
        if not cell or price is None or cell in prices:
            raise InputError(
                f"{Flag('--cost')} takes NAME=NUMBER or NAME=COLUMN, each name once, as in "
                f"fp=5,fn=amount; it has {quoted(f'{name}={given}'.strip('='))}."
            )
        prices[cell] = price
    if not prices:
        return []
    if unknown := [cell for cell in prices if cell not in CELLS]:
        raise InputError(f"{Flag('--cost')} prices fp, fn, tp and tn, not {listed(unknown)}.")
    metric = cost_metric(prices)
    penalties = (prices.get(wrong, 0) > prices.get(right, 0) for wrong, right in _WRONG_AND_RIGHT)
    if not row_prices(metric) and not any(penalties):
        raise InputError(f"{Flag('--cost')} {_NO_PENALTY}")
    return [metric]


def _pairs(cost: Costs | None) -> list[tuple[Any, Any]]:
    if isinstance(cost, Mapping):
        return list(cost.items())
    if not all(map(split_names, each(cost))):
        raise InputError(f"{Flag('--cost')} is empty. Give it a value, or leave it out.")
    return [text.partition("=")[::2] for text in split_names(cost)]


def _price(given: Any) -> Price | None:
    if isinstance(given, Extra):
        return given
    if not isinstance(given, str | Number):
        return None
    text = str(given).strip()
    try:
        float(text)
    except ValueError:
        return Extra(text, numeric=True) if text and isinstance(given, str) else None
    return to_number(text)


def refuse_prices_that_reward_errors(metric: Metric, data: Predictions) -> None:
    """Refuse columns of prices under which the cheapest rule is to be wrong."""
    prices, positive = row_prices(metric), data.truth == 1
    if prices and not (prices.of_rows(data, ~positive) > prices.of_rows(data, positive)).any():
        raise InputError(
            f"{Flag('--cost')} {_NO_PENALTY} In these rows none does: a negative price is a gain."
        )
