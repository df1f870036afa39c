"""What the columns of quantiles and bounds are called."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.options import Columns, each
from evalkit.predictions import central_levels, quantile_level
from evalkit.tables.names import name_key

_LOW, _HIGH = "lower|low|lo|lwr|lb", "upper|high|hi|upr|ub"
_SIDE = rf"(?:(?P<low>{_LOW})|{_HIGH})(?:[\W_]?(?:bound|limit|ci|pi))?"
_NUMBER = r"(?P<number>\d*[.,]?\d+)"
_GAPS = " _-.:/|()[]"


def _among_words(pattern: str) -> re.Pattern[str]:
    """The pattern as whole words, with a model's name before or after it."""
    return re.compile(rf"(?i)(?P<before>|.*?[\W_]){pattern}(?P<after>|(?![.,]\d)[\W_].*)")


_LEVELLED_BOUNDS = (
    _among_words(rf"{_SIDE}[\W_]?{_NUMBER}%?"),
    _among_words(rf"(?:ci|pi)?{_NUMBER}%?[\W_]?{_SIDE}"),
)
_LETTERED = _among_words(rf"(?P<letter>quantile|percentile|q|p)[ _=-]?{_NUMBER}%?")
_BARE = _among_words(r"(?<!\d[.,])(?P<number>0[.,]\d+|\d\d?(?:\.\d+)?(?=%))%?")
_BOUND = _among_words(rf"(?:[cp]i[\W_]?)?{_SIDE}")
_MEDIAN = _among_words("median")
_ENTRIES = re.compile(r",(?=[^,]*=)")
"""A comma that no level follows is part of a column's name."""


class QuantileName(NamedTuple):
    model: str
    """The rest of the name, which may be empty."""
    level: float | None
    """None for a bound whose name does not say what it covers."""
    is_low: bool = False
    sure: bool = False
    """Whether nothing but a quantile has such a name. `p10` and `0.5` may be classes."""


@lru_cache(maxsize=4096)
def quantile_name(header: str) -> QuantileName | None:
    """Read ETS-lo-80, lgbm_q05, p90, 0.1, ETS-median or yhat_lower."""
    # In yhatLower and Lower80, a capital starts a word.
    name = re.sub(r"(?<=[a-z])(?=(Low|Upper|High|Median|[QP]\d))", "_", header.strip())
    for pattern in _LEVELLED_BOUNDS:
        if (found := pattern.fullmatch(name)) and (coverage := _share(found["number"])):
            low, high = central_levels(coverage)
            # Nobody asks for an interval of 1% or 2%, so `low_1` is a lag or a fold.
            if coverage >= 0.05:
                return QuantileName(_model(found), low if found["low"] else high, sure=True)
            return None
    if (found := _LETTERED.fullmatch(name)) and (level := _share(found["number"])):
        return QuantileName(_model(found), level, sure=found["letter"].casefold() != "p")
    if (found := _BARE.fullmatch(name)) and (level := _share(found["number"])):
        return QuantileName(_model(found), level)
    if found := _MEDIAN.fullmatch(name):
        return QuantileName(_model(found), 0.5, sure=True)
    if found := _BOUND.fullmatch(name):
        return QuantileName(_model(found), None, bool(found["low"]))
    return None


def shared_model(headers: Iterable[str]) -> str:
    """The model that all of these columns are named after, or ''."""
    models = [name.model if (name := quantile_name(header)) else "" for header in headers]
    return models[0] if len({*map(name_key, models)}) == 1 else ""


def _model(found: re.Match[str]) -> str:
    return "_".join(filter(None, (found["before"].strip(_GAPS), found["after"].strip(_GAPS))))


def _share(digits: str) -> float | None:
    """0.1 and 10 are a tenth, 99.5 and 995 are 0.995, and 025 is 0.025."""
    number = float(digits.replace(",", "."))
    if digits.isdigit() and len(digits) == 3 and (digits[0] == "0" or digits[-1] != "0"):
        number /= 1000
    elif number >= 1:
        number /= 100
    return quantile_level(number) if 0 < number < 1 else None


def stated_quantiles(columns: Columns) -> dict[float, str]:
    """The column that --quantiles names for each level, by rising level."""
    given = columns.quantiles
    if isinstance(given, Mapping):
        entries = [f"{level}={name}" for level, name in given.items()]
    else:
        entries = [part for text in each(given) for part in _ENTRIES.split(str(text))]
    stated: dict[float, str] = {}
    for entry in entries:
        text, _, name = (part.strip() for part in entry.partition("="))
        try:
            level = quantile_level(float(text.replace("%", "e-2")))
        except ValueError:
            level = 0
        if not (0 < level < 1 and name):
            raise InputError(
                f"{Flag('--quantiles')} takes a level between 0 and 1 and its column, as in "
                f"0.1=low,0.9=high, and not {quoted(entry)}."
            )
        if level in stated or name in stated.values():
            twice = f"the level {level:g}" if level in stated else f"the column {quoted(name)}"
            raise InputError(f"{Flag('--quantiles')} names {twice} twice. Give each once.")
        stated[level] = name
    return dict(sorted(stated.items()))
