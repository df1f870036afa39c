"""An estimator as plain data, which can be hashed, sent to a worker and built for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.calibration import CalibratedClassifierCV

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.schema import Key
from evalkit.tables.labels import in_order, label_key
from evalkit.training.config.imports import LIBRARIES, Importer
from evalkit.training.config.parameters import (
    THREADS,
    VERBOSITY,
    coerced_value,
    has_renamed_penalty,
    is_strength,
    is_svc,
    known_parameters,
    library_of,
    with_current_names,
    with_fixed_settings,
)

# The keys of these are classes or words, which may be called anything.
_KEYED_BY_DATA = ("class_weight", "class_weights", "vocabulary")


@dataclass(frozen=True)
class ImportedFunction:
    path: str


@dataclass(frozen=True)
class Blueprint:
    path: str
    params: dict[str, Any]
    """Plain values, which may hold further blueprints and functions."""


def parts_of(value: Any) -> Iterator[Blueprint | ImportedFunction]:
    """Every blueprint and function in a value, outermost first."""
    if isinstance(value, Blueprint | ImportedFunction):
        yield value
    if isinstance(value, Blueprint):
        value = value.params
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def settings_in(value: Any) -> Iterator[tuple[Blueprint | None, str, Any]]:
    """Every parameter that a value may set, at any depth: its owner, its name and its value.

    The keys of a plain mapping count too, since a grid or a dict of keywords hands them on. They
    have no owner, as a search may swap any estimator for another, and they come once for each
    value that they list.
    """
    if isinstance(value, list | tuple):
        for item in value:
            yield from settings_in(item)
    elif isinstance(value, Blueprint | dict):
        owner, given = (value, value.params) if isinstance(value, Blueprint) else (None, value)
        for key, item in given.items():
            name = str(key).rpartition("__")[2]
            for each in item if not owner and item and isinstance(item, list | tuple) else [item]:
                yield owner, name, each
            if name not in _KEYED_BY_DATA or any(parts_of(item)):
                yield from settings_in(item)


@dataclass(frozen=True)
class Builder:
    importer: Importer
    seed: int = 0
    labels: Sequence[str] = ()
    """The task's classes. Without them, parameters that name classes stay as typed."""
    trained_classes: Sequence[int] = ()
    """The classes in the training rows. The estimator knows them as 0, 1, 2 and so on."""

    def build(self, value: Any) -> Any:
        if isinstance(value, ImportedFunction):
            return self.importer.load_function(value.path)
        if isinstance(value, dict):
            return {key: self.build(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.build, value))
        if not isinstance(value, Blueprint):
            return value
        kind = self.importer.load_class(value.path)
        params = with_fixed_settings(kind, self.build(value.params), self.seed)
        if library_of(kind) == "catboost":
            params = _without_class_names(params)
        if has_renamed_penalty(kind):
            params = with_current_names(params)
        params = {name: self._translated(kind, name, each) for name, each in params.items()}
        for name in {"param_grid", "param_distributions"}.intersection(params):
            params[name] = self._search_space(params[name], params.get("estimator"))
        # SVC(probability=...) is deprecated in favour of this.
        if is_svc(kind) and params.pop("probability", False):
            return CalibratedClassifierCV(kind(**params), ensemble=False)
        return kind(**params)

    def _translated(self, kind: type, name: str, value: Any) -> Any:
        return self._by_class_number(kind, name, coerced_value(kind, name, value))

    def _by_class_number(self, kind: type, name: str, value: Any) -> Any:
        """A parameter's value in the estimator's terms, if it speaks of the user's classes."""
        if not self.labels:
            return value
        if name in ("class_weight", "class_weights") and isinstance(value, dict):
            weights = {self._key(label, name): weight for label, weight in value.items()}
            return {at: weights.get(key, 1) for at, key in enumerate(self._keys)}
        if name == "class_weights" and isinstance(value, list):
            if len(value) != len(self.labels):
                raise InputError(f"{name} needs a value for each of {listed(self.labels)}.")
            return self._from_sorted(value)
        if name in ("priors", "class_prior") and isinstance(value, list):
            positive = all(type(share) in (int, float) and share > 0 for share in value)
            if len(value) != len(self.labels) or not positive:
                raise InputError(f"{name} needs a value above 0 for each of {listed(self.labels)}.")
            shares = self._from_sorted(value)
            return [share / sum(shares) for share in shares]
        if (kind.__name__, name) == ("DummyClassifier", "constant") and value is not None:
            return self._keys.index(self._key(value, name))
        return value

    def _from_sorted(self, values: list[Any]) -> list[Any]:
        """Reorder values from the libraries' sorted classes to ours, with the positive last."""
        ordered = in_order(map(label_key, self.labels))
        return [values[ordered.index(key)] for key in self._keys]

    @property
    def _keys(self) -> list[Key]:
        return [label_key(self.labels[at]) for at in self.trained_classes]

    def _key(self, label: object, parameter: str) -> Key:
        if label_key(label) not in map(label_key, self.labels):
            raise InputError(
                f"{parameter} names {quoted(label)}, but the classes are {listed(self.labels)}."
                + suggestion(str(label), self.labels)
            )
        return label_key(label)

    def _search_space(self, space: Any, estimator: Any) -> Any:
        """A search's grid, with its names checked and led through the calibration around an SVC."""
        if isinstance(space, list):
            return [self._search_space(part, estimator) for part in space]
        if not (isinstance(space, dict) and hasattr(estimator, "get_params")):
            return space
        known, found = estimator.get_params(), {}
        # A name such as step__depth speaks to whatever the grid puts in that step's place.
        for name, values in sorted(space.items(), key=lambda item: len(str(item[0]))):
            for swapped in values if isinstance(values, list | tuple) else ():
                if name in known and hasattr(swapped, "get_params"):
                    known[name] = swapped
                    known |= {f"{name}__{key}": each for key, each in swapped.get_params().items()}
        for name, values in space.items():
            path, joint, last = str(name).rpartition("__")
            inside, owner = f"{path}{joint}estimator__{last}", type(known.get(path, estimator))
            if owner is CalibratedClassifierCV and name not in known and inside in known:
                name = inside
            elif name not in known and library_of(owner) in LIBRARIES:
                # A booster takes more names than it lists.
                more = [path + joint + each for each in known_parameters(owner) or ()]
                if library_of(owner) == "sklearn" or name not in more:
                    near = suggestion(str(name), [*known, *more])
                    raise InputError(f"the search has no {quoted(name)}.{near}")
            if last == "class_names" and library_of(owner) == "catboost":
                raise InputError("class_names cannot be searched. Set it on the estimator.")
            if isinstance(values, list | tuple):
                values = [self._translated(owner, last, value) for value in values]
                owners = map(type, space[path]) if path in space else [owner]
                if (
                    last == "C"
                    and all(map(has_renamed_penalty, owners))
                    and all(map(is_strength, values))
                ):
                    name, values = f"{path}{joint}alpha", [1 / value for value in values]
            if last not in THREADS + VERBOSITY:
                found[name] = values
        return found


def _without_class_names(params: dict[str, Any]) -> dict[str, Any]:
    """Key CatBoost's `class_weights` by its `class_names`, and drop those: it is given numbers."""
    params = dict(params)
    names, weights = params.pop("class_names", None), params.get("class_weights")
    if names and isinstance(weights, list):
        if len(weights) != len(names):
            raise InputError("class_weights needs a value for each of class_names.")
        params["class_weights"] = dict(zip(names, weights, strict=True))
    return params
