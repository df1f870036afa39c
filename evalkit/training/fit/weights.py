"""How row weights reach an estimator, if they can."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evalkit.errors import listed
from evalkit.findings import Notice

# These hand their fit's keywords to the estimators inside. Others refuse them.
_FORWARDERS = (
    *("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor"),
    *("GridSearchCV", "RandomizedSearchCV", "TransformedTargetRegressor", "RFE"),
    "CalibratedClassifierCV",
)


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes the weights."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if type(estimator).__name__ not in _FORWARDERS:
        return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None
    params = estimator.get_params(deep=False)
    inner = [member for _, member in params.get("estimators", ())]
    inner += [params.get(name) for name in ("estimator", "regressor", "final_estimator")]
    keywords = {weight_keyword(part) for part in inner if hasattr(part, "fit")}
    return "sample_weight" if keywords <= {"sample_weight"} else None


def unweighted_members(estimators: Mapping[str, Any]) -> list[Notice]:
    names = [name for name, estimator in estimators.items() if not weight_keyword(estimator)]
    message = (
        f"Trained without the weights, which it cannot take: {listed(names)}. The scores and "
        "the selection still use them."
    )
    return [Notice("unweighted_member", message)] if names else []
