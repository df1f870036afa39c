"""The option --threshold of `score` and `compare`."""

from collections.abc import Mapping

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.options import Rates
from evalkit.stats.gates import parse_amounts

_EXAMPLE = "prod=0.25,new=0.4"


def parse_threshold(given: Rates | None) -> float | dict[str, float] | None:
    """One cut for all models, or a cut for each by its name."""
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        return parse_amounts(given, "--threshold", _EXAMPLE)
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        raise InputError(
            f"{Flag('--threshold')} takes a number, or one for each model, as in {_EXAMPLE}; it "
            f"is {quoted(str(given))}."
        ) from None
