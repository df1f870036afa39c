"""What each library's estimators take, and the settings that evalkit makes for them.

They are translated, so that a models.yaml means the same under every release.
"""

import inspect
import json
from functools import cache
from typing import Any

from sklearn.linear_model import LogisticRegression

RESPELT = ("C", "penalty")


def has_renamed_penalty(kind: type) -> bool:
    return kind is LogisticRegression and hasattr(kind(), "alpha")


def with_current_names(params: dict[str, Any]) -> dict[str, Any]:
    """Translate the old names of the penalty. What cannot be translated is left to the class."""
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


# XGBoost's own names, which its scikit-learn classes pass on through **kwargs.
_XGBOOST_NATIVE = (
    *("eta", "lambda", "alpha", "min_split_loss", "seed", "nthread", "updater", "refresh_leaf"),
    *("process_type", "max_cached_hist_node", "seed_per_iteration", "boost_from_average"),
    *("sample_type", "normalize_type", "rate_drop", "one_drop", "skip_drop", "feature_selector"),
    *("top_k", "tweedie_variance_power", "huber_slope", "quantile_alpha", "num_class"),
)

THREADS = ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads", "thread_count")
VERBOSITY = ("verbose", "verbosity", "silent", "logging_level")
SEEDS = ("random_state", "random_seed", "seed")
BY_POSITION = (
    *("monotone_constraints", "monotonic_cst", "interaction_constraints", "interaction_cst"),
    *("categorical_feature", "categorical_features", "cat_features", "feature_types"),
    *("feature_weights", "feature_contri", "max_bin_by_feature"),
)
"""These point at features by their places in the table."""

_FILES = "it reads or writes files"
_NETWORK = "it trains over a network"
_STOPPING = "it needs rows to watch: use the member's own key `early_stopping`"
_REFUSED = {
    "sklearn": {"memory": "it loads pickles, and evalkit has a cache of its own"},
    "lightgbm": {
        **dict.fromkeys(("machines", "num_machines", "machine_list_filename"), _NETWORK),
        **dict.fromkeys(("output_model", "snapshot_freq", "config"), _FILES),
        "early_stopping_round": _STOPPING,
    },
    "xgboost": {"early_stopping_rounds": _STOPPING},
    "catboost": dict.fromkeys(("allow_writing_files", "train_dir", "save_snapshot"), _FILES),
}
_QUIET_ON_ONE_THREAD: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "xgboost": {"n_jobs": 1},
    "catboost": {"thread_count": 1, "verbose": False, "allow_writing_files": False},
}


def library_of(kind: type) -> str:
    """The booster library that a class or its parent is from; else the class's own package."""
    packages = [parent.__module__.partition(".")[0] for parent in kind.__mro__]
    return next((name for name in packages if name in _QUIET_ON_ONE_THREAD), packages[0])


def defaults_of(kind: type) -> dict[str, Any]:
    """The constructor's parameters, and those of the parents that it hands **kwargs to."""
    found: dict[str, Any] = {}
    for parent in kind.__mro__[:-1]:
        if "__init__" in vars(parent):
            given = list(inspect.signature(vars(parent)["__init__"]).parameters.values())[1:]
            named = [p for p in given if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            found = {p.name: p.default for p in named} | found
            if not any(p.kind == p.VAR_KEYWORD for p in given):
                break
    return found


def known_parameters(kind: type) -> list[str] | None:
    """The parameters that a class takes, or None if it is the user's and takes any keyword."""
    library, names = library_of(kind), list(defaults_of(kind))
    if library == "lightgbm":
        return names + list(_lightgbm_spellings())
    if library == "xgboost":
        return [*names, *_XGBOOST_NATIVE]
    if is_svc(kind):
        return [*names, "probability"]
    if has_renamed_penalty(kind):
        return [*names, *RESPELT]
    signature = inspect.signature(kind).parameters.values()
    return None if any(p.kind == p.VAR_KEYWORD for p in signature) else names


def main_name(kind: type, parameter: str) -> str:
    """A parameter's main spelling. LightGBM has up to ten for one parameter."""
    spellings = _lightgbm_spellings() if library_of(kind) == "lightgbm" else {}
    return spellings.get(parameter, parameter)


def refusal(kind: type, parameter: str) -> str | None:
    """Why a parameter may not be set, if it may not."""
    return _REFUSED.get(library_of(kind), {}).get(main_name(kind, parameter))


def coerced_value(kind: type, name: str, value: Any) -> Any:
    """A parameter's value in the form that the estimator needs."""
    if name == "decision_function_shape" and value == "ovo":
        # An SVC is fitted alike either way, but calibration needs a column a class, not a pair.
        return "ovr"
    if library_of(kind) == "xgboost" and isinstance(value, list):
        if name == "monotone_constraints":
            return tuple(value)
        # XGBoost reads a list as the features' names, and takes positions only as text.
        if name == "interaction_constraints" and '"' not in (text := json.dumps(value)):
            return text
    return value


def with_fixed_settings(kind: type, given: dict[str, Any], seed: int) -> dict[str, Any]:
    """The parameters, made seeded, quiet and single-threaded.

    Fits run side by side, and one thread each keeps results the same for any --jobs.
    """
    defaults = defaults_of(kind)
    chosen = {
        # YAML has no tuples.
        name: tuple(value) if (type(value), type(defaults.get(name))) == (list, tuple) else value
        for name, value in given.items()
        if name not in THREADS + VERBOSITY
    }
    seeded = any(chosen.get(name) is not None for name in SEEDS)
    # A splitter that does not shuffle refuses a seed.
    in_order = hasattr(kind, "split") and not chosen.get("shuffle", defaults.get("shuffle", True))
    if defaults.get("random_state", "absent") is None and not (seeded or in_order):
        chosen["random_state"] = seed
    return chosen | _QUIET_ON_ONE_THREAD.get(library_of(kind), {})


def booster_kind(estimator: Any) -> str | None:
    name = type(estimator).__name__
    if name.startswith("HistGradientBoosting"):
        return "histogram"
    library = library_of(type(estimator))
    # XGBoost's random forests grow all their trees in one round.
    return library if library in ("lightgbm", "xgboost") and "XGBRF" not in name else None


def rounds_parameter(estimator: Any) -> str:
    return "max_iter" if booster_kind(estimator) == "histogram" else "n_estimators"


def is_svc(kind: type) -> bool:
    return library_of(kind) == "sklearn" and kind.__name__ in ("SVC", "NuSVC")


@cache
def _lightgbm_spellings() -> dict[str, str]:
    from lightgbm.basic import _ConfigAliases

    table = _ConfigAliases._get_all_param_aliases()
    return {alias: name for name, aliases in table.items() for alias in (name, *aliases)}
