"""The decorator for a metric of one's own."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Annotated, Any

from evalkit.choices import one_of
from evalkit.commands.public import takes
from evalkit.errors import InputError, quoted
from evalkit.metrics.custom import NEEDS, with_facts
from evalkit.options import Option


@dataclass(frozen=True)
class MetricOptions:
    function: Annotated[
        Callable[..., Any] | None, Option("The function, where this is not used with @.")
    ] = None
    _: KW_ONLY
    direction: Annotated[
        str | None, Option("Which is better: higher or lower (default: as its name ends).")
    ] = None
    needs: Annotated[
        str | None, Option("What y_pred holds: scores (the default), probabilities or decisions.")
    ] = None
    name: Annotated[str | None, Option("What reports and rules call it (default: its own).")] = None


@takes(MetricOptions)
def custom_metric(options: MetricOptions) -> Callable[..., Any]:
    """Say what evalkit cannot tell of a function `f(y_true, y_pred)` that serves as a metric.

    Without a `direction`, a name that ends in `_score` is better when higher, and one in `_error`
    or `_loss` when lower. Raises InputError on bad input.

    Example:
        >>> import evalkit
        >>> @evalkit.custom_metric(direction="lower")
        ... def worst_miss(y_true, y_pred):
        ...     return abs(y_true - y_pred).max()
        >>> y, p = [1.5, 2.5, 4.0], [1.0, 4.5, 4.0]
        >>> evalkit.score(y_true=y, y_pred=p, metrics=worst_miss).value("worst_miss")
        2.0
    """
    direction, needs, name = options.direction, options.needs, options.name
    if name is not None and not name.isidentifier():
        raise InputError(f"A metric's name is letters, digits and _, not {quoted(name)}.")
    decorate = partial(
        with_facts,
        direction=direction and one_of(direction, ("higher", "lower"), "direction"),
        needs=needs and one_of(needs, NEEDS, "needs"),
        name=name,
    )
    if options.function is None:
        return decorate
    if not callable(options.function):
        raise InputError('custom_metric takes keywords, as in direction="higher".')
    return decorate(options.function)
