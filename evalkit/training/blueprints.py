"""An estimator as plain data, which can be hashed, sent to a worker and built for each fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.calibration import CalibratedClassifierCV

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.reading.labels import Key, in_order, label_key
from evalkit.training.imports import Importer
from evalkit.training.parameters import is_svc, library_of, settled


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
    present: Sequence[int] = ()
    """Those in the training rows. The estimator knows them as 0, 1, 2 and so on."""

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
        params = settled(kind, self.build(value.params), self.seed)
        if self.labels:
            params |= self._by_class_number(params, kind)
        for name in {"param_grid", "param_distributions"}.intersection(params):
            params[name] = _search_space(params[name], params.get("estimator"))
        # SVC(probability=...) is deprecated in favour of this.
        if is_svc(kind) and params.pop("probability", False):
            return CalibratedClassifierCV(kind(**params), ensemble=False)
        return kind(**params)

    def _by_class_number(self, params: dict[str, Any], kind: type) -> dict[str, Any]:
        """The parameters that speak of the user's classes, in the estimator's terms."""
        keys = [label_key(self.labels[at]) for at in self.present]
        changed: dict[str, Any] = {}
        for name in ("class_weight", "class_weights"):
            if isinstance(params.get(name), dict):
                weights = {self._key(label, name): w for label, w in params[name].items()}
                changed[name] = {at: weights.get(key, 1) for at, key in enumerate(keys)}
        for name in ("priors", "class_prior"):
            if isinstance(params.get(name), list):
                if len(params[name]) != len(self.labels):
                    raise InputError(f"{name} needs a value for each of {listed(self.labels)}.")
                # scikit-learn lists classes sorted; here the positive one comes last.
                ordered = in_order(map(label_key, self.labels))
                shares = [params[name][ordered.index(key)] for key in keys]
                changed[name] = [share / sum(shares) for share in shares]
        if kind.__name__ == "DummyClassifier" and params.get("constant") is not None:
            changed["constant"] = keys.index(self._key(params["constant"], "constant"))
        return changed

    def _key(self, label: object, parameter: str) -> Key:
        if label_key(label) not in map(label_key, self.labels):
            raise InputError(
                f"{parameter} names {quoted(label)}, but the classes are {listed(self.labels)}."
                + suggestion(str(label), self.labels)
            )
        return label_key(label)


def _search_space(space: Any, estimator: Any) -> Any:
    """A search's grid with its names checked, and led through the calibration around an SVC."""
    if isinstance(space, list):
        return [_search_space(part, estimator) for part in space]
    if not (isinstance(space, dict) and hasattr(estimator, "get_params")):
        return space
    known, found = estimator.get_params(), {}
    for name, values in space.items():
        owner, joint, last = str(name).rpartition("__")
        inside = f"{owner}{joint}estimator__{last}"
        wrapped = isinstance(known.get(owner, estimator), CalibratedClassifierCV)
        # A booster takes more names than it lists.
        listed_all = library_of(type(known.get(owner, estimator))) == "sklearn"
        if wrapped and name not in known and inside in known:
            name = inside
        elif listed_all and name not in known:
            raise InputError(f"the search has no {quoted(name)}.{suggestion(str(name), known)}")
        found[name] = values
    return found
