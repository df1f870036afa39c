"""A user's function as a Metric, so that every command takes it."""

import inspect
import math
from functools import partial, wraps
from typing import Any

import numpy as np

from evalkit.metrics.own_function import MetricFunction, OwnFunction, undecorated
from evalkit.metrics.registry import Extra, Metric, Need
from evalkit.metrics.summaries.calls import Calls
from evalkit.predictions import RANKING, TASKS

_FACTS = "_evalkit_facts"
_DIRECTIONS = {"_score": "higher", "_error": "lower", "_loss": "lower"}
# Users call a regression's predictions scores too, so "scores" maps to a need that suits every
# task.
NEEDS: dict[str, Need] = {
    "scores": "values",
    "probabilities": "probabilities",
    "decisions": "decisions",
}
# scikit-learn's functions cannot be decorated where they are written.
_SCIKIT_LEARN = dict.fromkeys(
    (
        *("accuracy_score", "balanced_accuracy_score", "cohen_kappa_score", "f1_score"),
        *("fbeta_score", "hamming_loss", "jaccard_score", "matthews_corrcoef"),
        *("precision_score", "recall_score", "zero_one_loss"),
    ),
    "decisions",
) | dict.fromkeys(
    ("brier_score_loss", "d2_brier_score", "d2_log_loss_score", "log_loss"), "probabilities"
)


def with_facts(function: MetricFunction, **facts: str | None) -> MetricFunction:
    """Wrap a function and put the facts on the wrapper, so that a library's is left unchanged."""

    @wraps(function, updated=())
    def metric(*values: Any, **keywords: Any) -> Any:
        return function(*values, **keywords)

    setattr(metric, _FACTS, _facts(function) | {key: x for key, x in facts.items() if x})
    return metric


def own_metric(given: MetricFunction) -> Metric:
    """The metric for a function, or for one that has been loaded by name."""
    own = given if isinstance(given, OwnFunction) else OwnFunction(given, _name(given), None)
    facts, inner = _facts(own.function), undecorated(own.function)
    name = facts.get("name", own.name)
    by_name = (way for end, way in _DIRECTIONS.items() if name.casefold().endswith(end))
    of_library = str(getattr(inner, "__module__", "")).startswith("sklearn.")
    usual = _SCIKIT_LEARN.get(_name(inner), "scores") if of_library else "scores"
    about = inspect.getdoc(inner) if inspect.isroutine(inner) else None
    return Metric(
        name,
        " ".join((about or "A function of your own.").partition("\n\n")[0].split()),
        np.asarray,
        Calls,
        NEEDS[facts.get("needs", usual)],
        tuple(task for task in TASKS if task != RANKING),
        facts.get("direction") or next(by_name, "none"),  # type: ignore[arg-type]
        bounds=(-math.inf, math.inf),
        undefined="the function returned NaN or infinity",
        needs_positive=True,
        extras=tuple(map(Extra, own.columns)),
        function=own,
    )


def _facts(function: MetricFunction) -> dict[str, Any]:
    if isinstance(function, partial):
        return _facts(function.func)
    return getattr(function, _FACTS, {})


def _name(function: MetricFunction) -> str:
    """A lambda is called `lambda`, and an object goes by its class."""
    inner = undecorated(function)
    own = getattr(inner, "__name__", type(inner).__name__).strip("<>")
    return _facts(function).get("name", own)
