"""Read and check the `class` and `params` of an estimator, nested ones included."""

import inspect
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalkit.errors import InputError, quoted
from evalkit.training.config.blueprints import (
    Blueprint,
    Builder,
    ImportedFunction,
    parts_of,
    settings_in,
)
from evalkit.training.config.imports import Importer
from evalkit.training.config.parameters import (
    BY_POSITION,
    defaults_of,
    known_parameters,
    library_of,
    main_name,
    refusal,
)
from evalkit.training.config.yaml_nodes import Node, hint

_VALUE_HINTS = (
    (r"\(.*\)", " Write a tuple as a list, such as [64, 32]."),
    (r"(np\.|math\.)?inf", " Write infinity as .inf."),
    (r"(?i)yes|no|on|off", " Write true or false."),
)
_NAMED_PARTS = ("steps", "estimators", "transformer_list", "transformers")
# These are scikit-learn's default final estimators. A stack needs one set before it shows that it
# can predict.
_FINAL_ESTIMATORS = {"StackingClassifier": "LogisticRegression", "StackingRegressor": "RidgeCV"}


@contextmanager
def errors_at(node: Node, member: str) -> Iterator[None]:
    """Prefix any InputError raised inside with the node's line and the member's name."""
    try:
        yield
    except InputError as error:
        node.fail(f"in {quoted(member)}, {error}")


def read_estimator(fields: dict[str, Node], member: str, importer: Importer) -> Blueprint:
    path = fields["class"].name("class")
    with errors_at(fields["class"], member):
        kind = importer.load_class(path)
    given = fields["params"].mapping("params") if "params" in fields else {}
    known = known_parameters(kind)
    for name, node in given.items():
        with errors_at(node, member):
            if not isinstance(name, str) or (known is not None and name not in known):
                near = hint(name, known or ())
                raise InputError(f"{kind.__name__} has no parameter {quoted(name)}.{near}")
            if reason := refusal(kind, name):
                raise InputError(f"{quoted(name)} cannot be set, as {reason}.")
    for name, default in defaults_of(kind).items():
        if default is inspect.Parameter.empty and name not in given:
            with errors_at(fields["class"], member):
                raise InputError(f"{kind.__name__} needs {quoted(name)} under params.")
    # Sorted, so that reordering them does not miss the cache.
    params = {name: _value(given[name], member, importer) for name in sorted(given)}
    for name in filter(params.__contains__, _NAMED_PARTS):
        if isinstance(params[name], list) and not all(map(_is_named, params[name])):
            with errors_at(given[name], member):
                raise InputError(f"each of the {name} needs a name, as in [pca, {{class: PCA}}].")
    if kind.__name__ in _FINAL_ESTIMATORS and params.get("final_estimator") is None:
        params["final_estimator"] = Blueprint(_FINAL_ESTIMATORS[kind.__name__], {})
    blueprint = Blueprint(path, params)
    kinds = classes_in(blueprint, importer)
    for name, node in given.items():
        with errors_at(node, member):
            _check_nested_names(Blueprint(path, {name: params[name]}), kinds)
    _check_values(blueprint, fields["class"], given, member, importer)
    return blueprint


def classes_in(blueprint: Blueprint, importer: Importer) -> set[type]:
    """The estimator's class, and those of all that it holds or may be given by a search."""
    parts = parts_of(blueprint)
    return {importer.load_class(part.path) for part in parts if isinstance(part, Blueprint)}


def positional_parameter(blueprint: Blueprint, importer: Importer) -> str | None:
    """A parameter of the estimator that points at features by their places, if it has one."""
    kinds = classes_in(blueprint, importer)
    for _, name, value in settings_in(blueprint):
        lists = isinstance(value, list | tuple | dict) or re.search("[0-9]|:", str(value))
        if lists and any(main_name(kind, name) in BY_POSITION for kind in kinds):
            return name
    return None


def _check_nested_names(blueprint: Blueprint, kinds: set[type]) -> None:
    """Refuse, at any depth, a name that one of these classes would refuse as its own parameter."""
    # LightGBM joins its parameters into one text, so a `name=value` inside one counts as another.
    joined = any(library_of(kind) == "lightgbm" for kind in kinds)
    for owner, name, value in settings_in(blueprint):
        if joined and _assigns(value):
            raise InputError(f"{quoted(name)} holds a '='. Write each parameter as `name: value`.")
        for kind in () if owner else kinds:
            if reason := refusal(kind, name):
                raise InputError(f"{quoted(name)} cannot be set, as {reason}.")


def _assigns(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_assigns, value))
    return isinstance(value, str) and bool(re.search(r"\s\S+=", value))


def _is_named(part: Any) -> bool:
    return isinstance(part, list | tuple) and len(part) > 1 and isinstance(part[0], str)


def read_function(node: Node, member: str, importer: Importer) -> ImportedFunction:
    path = node.name("a function")
    with errors_at(node, member):
        importer.load_function(path)
    return ImportedFunction(path)


def _value(node: Node, member: str, importer: Importer) -> Any:
    if isinstance(node.value, list):
        items = [_value(item, member, importer) for item in node.value]
        # Pipelines and ensembles take (name, estimator) pairs.
        named = len(items) > 1 and isinstance(items[0], str) and isinstance(items[1], Blueprint)
        return tuple(items) if named else items
    if not isinstance(node.value, dict):
        return node.value
    if node.value.keys() == {"function"}:
        return read_function(node.value["function"], member, importer)
    if "class" not in node.value:
        return {key: _value(item, member, importer) for key, item in node.value.items()}
    node.value["class"].name("class")
    fields = node.fields("a nested estimator", ("name", "class", "params"))
    nested = read_estimator(fields, member, importer)
    return (fields["name"].name("name"), nested) if "name" in fields else nested


def _check_values(
    blueprint: Blueprint, place: Node, given: dict[str, Node], member: str, importer: Importer
) -> None:
    """Check the parameters' values now. scikit-learn would do so only once fitting has begun."""
    try:
        with warnings.catch_warnings(action="ignore"):
            built = Builder(importer).build(blueprint)
            for estimator in (built, getattr(built, "estimator", None)):
                if hasattr(estimator, "_parameter_constraints"):
                    estimator._validate_params()  # type: ignore[union-attr]
    except Exception as error:
        reason = " ".join(str(error).split()).rstrip(".")
        reason += "" if reason.endswith("?") else "."
        named = re.match(r"The '(\w+)' parameter", reason)
        node = given.get(named[1], place) if named else place
        way_out = next((way for typed, way in _VALUE_HINTS if re.fullmatch(typed, node.text)), "")
        with errors_at(node, member):
            raise InputError(f"{re.sub('^The ', 'the ', reason)}{way_out}") from None
