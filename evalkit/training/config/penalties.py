"""LogisticRegression's `C` and `penalty`, which scikit-learn 1.10 spells `alpha` and `l1_ratio`.

They are translated, so that a models.yaml means the same under every release.
"""

from typing import Any

from sklearn.linear_model import LogisticRegression

RESPELT = ("C", "penalty")


def is_respelt(kind: type) -> bool:
    return kind is LogisticRegression and hasattr(kind(), "alpha")


def with_current_names(params: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a class that `is_respelt`. What cannot be translated is left to it."""
    params = dict(params)
    if is_strength(params.get("C")) and "alpha" not in params:
        params["alpha"] = 1 / params.pop("C")
    match params.pop("penalty", "elasticnet"):
        case None:
            params["alpha"] = 0
        case "l1":
            params["l1_ratio"] = 1
        case "l2":
            params["l1_ratio"] = 0
        case other if other != "elasticnet":
            raise ValueError("The 'penalty' parameter must be l1, l2, elasticnet or null")
    return params


def is_strength(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0
