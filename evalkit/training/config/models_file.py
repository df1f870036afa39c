"""Read models.yaml, and check all of it before anything is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evalkit.errors import InputError, quoted
from evalkit.metrics import Metric, distinct
from evalkit.options import split_names
from evalkit.reading.inputs.training import FeatureChoice
from evalkit.tables.names import is_unnamed, name_key
from evalkit.training.config.blueprints import Blueprint, settings_in
from evalkit.training.config.estimators import positional_parameter
from evalkit.training.config.imports import Importer
from evalkit.training.config.members import Member, read_member
from evalkit.training.config.yaml_nodes import Node, load

_KEYS = ("target", "metric", "drop", "keep", "categorical", "models")
# A member's name becomes a column of --oof, where these mean something else.
_RESERVED_NAMES = ("id", "fold", "kfold", "weight", "sample_weight", "y_true", "y_pred")


@dataclass(frozen=True)
class Config:
    target: list[str]
    metrics: list[Metric]
    choice: FeatureChoice
    members: dict[str, Member]
    nodes: dict[str, Node]
    """Where each member is written, for errors that show only once the data is read."""
    importer: Importer

    @property
    def classifies(self) -> bool:
        return self.choice.classify

    @property
    def watched_functions(self) -> list[Metric]:
        """The user's functions that members stop on, which may read columns of the table."""
        stoppings = (member.stopping for member in self.members.values())
        return [each.watched for each in stoppings if each and each.function]


def read_config(path: Path, allow_import: Sequence[str]) -> Config:
    folders = dict.fromkeys(map(str, (path.resolve().parent, Path.cwd())))
    importer = Importer.allowing(allow_import, list(folders))
    root = load(path)
    fields = root.fields("the file", _KEYS)

    def names(key: str) -> dict[str, str]:
        nodes = fields[key].items() if key in fields else []
        return {node.name(key): node.where for node in nodes}

    metrics: list[Metric] = []
    for name, where in names("metric").items():
        try:
            metrics += map(importer.load_metric, split_names(name))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    target, drop, categorical = list(names("target")), names("drop"), names("categorical")
    models = fields.get("models", root)
    if not (isinstance(models.value, list) and models.value):
        models.fail("`models` must list the members, each as in `- {name: lr, class: Ridge}`.")

    members: dict[str, Member] = {}
    nodes: dict[str, Node] = {}
    for node in models.value:
        name, member = read_member(node, importer)
        _check_name(name, node, nodes)
        first = next(iter(members), None)
        if first is not None and members[first].classifies != member.classifies:
            classifier, regressor = (name, first) if member.classifies else (first, name)
            node.fail(
                f"{quoted(classifier)} is a classifier and {quoted(regressor)} a regressor. An "
                "ensemble takes one kind."
            )
        members[name], nodes[name] = member, node
    classify = next(iter(members.values())).classifies
    picked = [column for each in members.values() for column in _picked(each.estimator)]
    by_name = {column for column in picked if isinstance(column, str)}
    by_position = any(isinstance(column, int) for column in picked) or any(
        positional_parameter(member.estimator, importer) for member in members.values()
    )
    choice = FeatureChoice(drop, categorical, classify, names("keep"), by_name, by_position)
    return Config(target, distinct(metrics), choice, members, nodes, importer)


def _picked(estimator: Blueprint) -> Iterator[object]:
    """The names and numbers of the columns that the estimator's ColumnTransformers take."""
    for owner, name, value in settings_in(estimator):
        if name == "transformers" and owner and isinstance(value, list | tuple):
            for columns in (step[-1] for step in value if isinstance(step, list | tuple) and step):
                yield from columns if isinstance(columns, list | tuple) else [columns]


def _check_name(name: str, node: Node, earlier: dict[str, Node]) -> None:
    if name_key(name) in _RESERVED_NAMES or is_unnamed(name):
        node.fail(f"{quoted(name)} has a meaning of its own as a column. Choose another name.")
    for other, place in earlier.items():
        if name_key(other) == name_key(name):
            line = place.where.rpartition(", ")[2]
            node.fail(f"the name {quoted(name)} is repeated from {line}. Give each its own.")
