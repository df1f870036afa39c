"""An estimator as plain data, which can be hashed, sent to a worker and built for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.calibration import CalibratedClassifierCV

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.schema import Key
from evalkit.tables.labels import in_order, label_key
from evalkit.training.config.imports import Importer
from evalkit.training.config.parameters import is_svc, library_of, with_fixed_settings


@dataclass(frozen=True)
class Function:
    path: str


@dataclass(frozen=True)
class Blueprint:
    path: str
    params: dict[str, Any]
    """Plain values, which may hold further blueprints and functions."""


def parts_of(value: Any) -> Iterator[Blueprint | Function]:
    """Every blueprint and function in a value, outermost first."""
    if isinstance(value, Blueprint | Function):
        yield value
    if isinstance(value, Blueprint):
        value = value.params
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


@dataclass(frozen=True)
class Builder:
    importer: Importer
    seed: int = 0
    labels: Sequence[str] = ()
    """The task's classes. Without them, parameters that name classes stay as typed."""
    trained_classes: Sequence[int] = ()
    """The classes in the training rows. The estimator knows them as 0, 1, 2 and so on."""

    def build(self, value: Any) -> Any:
        if isinstance(value, Function):
            return self.importer.load_function(value.path)
        if isinstance(value, dict):
            return {key: self.build(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.build, value))
        if not isinstance(value, Blueprint):
            return value
        kind = self.importer.load_class(value.path)
        params = with_fixed_settings(kind, self.build(value.params), self.seed)
        params = {name: self._by_class_number(kind, name, each) for name, each in params.items()}
        for name in {"param_grid", "param_distributions"}.intersection(params):
            params[name] = self._search_space(params[name], params.get("estimator"))
        # SVC(probability=...) is deprecated in favour of this.
        if is_svc(kind) and params.pop("probability", False):
            return CalibratedClassifierCV(kind(**params), ensemble=False)
        return kind(**params)

    def _by_class_number(self, kind: type, name: str, value: Any) -> Any:
        """A parameter's value in the estimator's terms, if it speaks of the user's classes."""
        if not self.labels:
            return value
        if name in ("class_weight", "class_weights") and isinstance(value, dict):
            weights = {self._key(label, name): weight for label, weight in value.items()}
            return {at: weights.get(key, 1) for at, key in enumerate(self._keys)}
        if name in ("priors", "class_prior") and isinstance(value, list):
            positive = all(type(share) in (int, float) and share > 0 for share in value)
            if len(value) != len(self.labels) or not positive:
                raise InputError(f"{name} needs a value above 0 for each of {listed(self.labels)}.")
            # scikit-learn lists classes sorted; here the positive one comes last.
            ordered = in_order(map(label_key, self.labels))
            shares = [value[ordered.index(key)] for key in self._keys]
            return [share / sum(shares) for share in shares]
        if (kind.__name__, name) == ("DummyClassifier", "constant") and value is not None:
            return self._keys.index(self._key(value, name))
        return value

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
        for name, values in space.items():
            path, joint, last = str(name).rpartition("__")
            inside, owner = f"{path}{joint}estimator__{last}", type(known.get(path, estimator))
            if owner is CalibratedClassifierCV and name not in known and inside in known:
                name = inside
            # A booster takes more names than it lists.
            elif library_of(owner) == "sklearn" and name not in known:
                raise InputError(f"the search has no {quoted(name)}.{suggestion(str(name), known)}")
            if isinstance(values, list | tuple):
                values = [self._by_class_number(owner, last, value) for value in values]
            found[name] = values
        return found
