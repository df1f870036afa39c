"""One entry under `models`: its estimator, and how it is to be trained."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

from sklearn.utils import get_tags

from evalkit.errors import InputError, quoted, suggestion
from evalkit.metrics import Metric, parse_metric
from evalkit.metrics.custom import own_metric
from evalkit.metrics.own_function import OwnFunction
from evalkit.training.config.blueprints import Blueprint, Builder, ImportedFunction
from evalkit.training.config.estimators import errors_at, read_estimator, read_function
from evalkit.training.config.imports import Importer
from evalkit.training.config.objectives import SURROGATES, SurrogateLoss
from evalkit.training.config.parameters import booster_kind, is_svc, main_name, rounds_parameter
from evalkit.training.config.yaml_nodes import Node

_KEYS = (
    *("name", "class", "params", "scale", "calibrate"),
    *("target_transform", "objective", "early_stopping"),
)
_DEFAULT_PATIENCE = 50
_MOST_ROUNDS = 1000
# The boosters ignore these, without a word, once the objective is a function.
_IGNORED_WITH_OBJECTIVE = ("objective", "scale_pos_weight", "is_unbalance", "base_score")


@dataclass(frozen=True)
class Stopping:
    metric: str | None
    """None stands for the metric that the ensemble is selected on."""
    rounds: int
    function: OwnFunction | None = None

    def on(self, metric: Metric) -> "Stopping":
        """A built-in metric goes by its name, as its formula cannot be sent to a worker."""
        return replace(self, metric=metric.name, function=metric.function)

    @property
    def watched(self) -> Metric:
        return own_metric(self.function) if self.function else parse_metric(str(self.metric))


@dataclass(frozen=True)
class Member:
    """All that decides a member's predictions, as plain data."""

    estimator: Blueprint
    classifies: bool
    scale: bool = False
    calibrate: str | None = None
    log_target: bool = False
    objective: SurrogateLoss | ImportedFunction | None = None
    stopping: Stopping | None = None


def read_member(node: Node, importer: Importer) -> tuple[str, Member]:
    fields = node.fields("a member", _KEYS)
    if "class" not in fields:
        node.fail("this member has no class. Add one, such as `class: LogisticRegression`.")
    path = fields["class"].name("class")
    name = fields["name"].name("name") if "name" in fields else path.rpartition(".")[2]
    blueprint = read_estimator(fields, name, importer)
    params = dict(blueprint.params)
    if is_svc(importer.load_class(path)):
        # Like any classifier without probabilities, it gets them by calibration.
        params.pop("probability", None)
    with warnings.catch_warnings(action="ignore"):
        estimator = Builder(importer).build(Blueprint(path, params))
    with errors_at(fields["class"], name):
        member = Member(Blueprint(path, params), is_classifier(estimator))

    asked = {key: node for key, node in fields.items() if node.value is not False}
    if scale := asked.get("scale"):
        member = replace(member, scale=scale.switch("scale"))
    if calibrate := asked.get("calibrate"):
        member = replace(member, calibrate=calibrate.choice("calibrate", ("sigmoid", "isotonic")))
        if not member.classifies:
            calibrate.fail(f"calibrate is for classifiers, and {quoted(name)} is a regressor.")
    if transform := asked.get("target_transform"):
        member = replace(member, log_target=bool(transform.choice("target_transform", ("log1p",))))
        if member.classifies:
            transform.fail(f"target_transform is for regressors; {quoted(name)} is a classifier.")
    if objective := asked.get("objective"):
        member = replace(member, objective=_read_objective(objective, name, importer))
        with errors_at(objective, name):
            _check_objective(member, estimator)
    if stopping := asked.get("early_stopping"):
        member = replace(member, stopping=_read_stopping(stopping, name, importer))
        with errors_at(stopping, name):
            member = _with_rounds(member, estimator)
    return name, member


def is_classifier(estimator: Any) -> bool:
    try:
        kind = get_tags(estimator).estimator_type
    except AttributeError:
        kind = None
    if kind is None and hasattr(estimator, "predict_proba"):
        return True
    if kind not in ("classifier", "regressor", None) or not hasattr(estimator, "predict"):
        raise InputError(
            f"{type(estimator).__name__} is neither a classifier nor a regressor. A transformer "
            "goes in the steps of a Pipeline."
        )
    return kind == "classifier"


def _read_objective(
    node: Node, member: str, importer: Importer
) -> SurrogateLoss | ImportedFunction:
    named = node.value.get("name") if isinstance(node.value, dict) else node
    if named is None:
        node.fail("objective needs a name, as in {name: fair, c: 2}.")
    name = named.name("objective")
    if ":" in name and named is node:
        return read_function(node, member, importer)
    if name not in SURROGATES:
        node.fail(
            f"objective cannot be {quoted(name)}.{suggestion(name, SURROGATES)} Choose from "
            f"{', '.join(SURROGATES)} or package.module:function. A booster's own objectives go "
            "under params."
        )
    settings = {}
    fields = {} if named is node else node.fields(name, ("name", *SURROGATES[name]))
    for key in sorted(fields.keys() - {"name"}):
        value, top = fields[key].value, 1 if key == "alpha" else math.inf
        if type(value) not in (int, float) or not (0 < value < top or (key, value) == ("gamma", 0)):
            bounds = "between 0 and 1" if key == "alpha" else "above 0"
            fields[key].fail(f"{key} must be a number {bounds}, not {quoted(fields[key].text)}.")
        settings[key] = float(value)
    return SurrogateLoss(name, settings)


def _check_objective(member: Member, estimator: Any) -> None:
    if booster_kind(estimator) not in ("lightgbm", "xgboost"):
        raise InputError(f"objective is for LightGBM and XGBoost, not {type(estimator).__name__}.")
    objective = member.objective
    if isinstance(objective, SurrogateLoss) and objective.classifies != member.classifies:
        wanted = "classifiers" if objective.classifies else "regressors"
        raise InputError(f"the objective {objective.name} is for {wanted}.")
    for name in member.estimator.params:
        if main_name(type(estimator), name) in _IGNORED_WITH_OBJECTIVE:
            raise InputError(f"objective would void the parameter {quoted(name)}. Keep one.")


def _read_stopping(node: Node, member: str, importer: Importer) -> Stopping:
    fields = {} if node.value is True else node.fields("early_stopping", ("metric", "rounds"))
    rounds = fields["rounds"].value if "rounds" in fields else _DEFAULT_PATIENCE
    if type(rounds) is not int or rounds < 1:
        fields["rounds"].fail("rounds must be a whole number, 1 or more.")
    stopping = Stopping(None, rounds)
    if "metric" not in fields:
        return stopping
    text = fields["metric"].name("metric")
    with errors_at(fields["metric"], member):
        return stopping.on(importer.load_metric(text))


def _with_rounds(member: Member, estimator: Any) -> Member:
    """Unless the user has set a limit, leave room for stopping to be what ends the fit."""
    kind, params = type(estimator), member.estimator.params
    if booster_kind(estimator) is None:
        raise InputError(
            "early_stopping is for LightGBM, XGBoost and HistGradientBoosting, not "
            f"{kind.__name__}. An estimator's own early stopping goes under params."
        )
    given = {main_name(kind, name): value for name, value in params.items()}
    if (booster := given.get("boosting", given.get("booster"))) in ("dart", "gblinear"):
        raise InputError(f"early_stopping cannot go back to an earlier round of {booster}.")
    limit = rounds_parameter(estimator)
    if main_name(kind, limit) in given:
        return member
    return replace(
        member, estimator=replace(member.estimator, params=params | {limit: _MOST_ROUNDS})
    )
