"""Import the classes and functions that models.yaml names, if the allow-list permits them."""

import inspect
import os
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from evalkit.errors import InputError, quoted, require_extra, suggestion
from evalkit.flags import Flag
from evalkit.metrics import Metric, parse_metric
from evalkit.metrics.custom import own_metric
from evalkit.metrics.own_code import (
    file_origin,
    find_file,
    is_file_name,
    load_function,
    names_code,
    split_reference,
)
from evalkit.metrics.own_function import undecorated
from evalkit.provenance import note_code

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")

_PREFIXES = {"LGBM": "lightgbm", "XGB": "xgboost", "CatBoost": "catboost"}
# A bare class name is looked for in these modules, the likeliest first.
_SKLEARN_MODULES = (
    *("linear_model", "svm", "neighbors", "tree", "naive_bayes", "ensemble", "neural_network"),
    *("discriminant_analysis", "dummy", "pipeline", "preprocessing", "compose", "decomposition"),
    *("calibration", "model_selection", "feature_selection", "impute", "multiclass", "isotonic"),
    *("gaussian_process", "gaussian_process.kernels", "kernel_ridge", "kernel_approximation"),
    *("cross_decomposition", "cluster", "mixture", "manifold", "random_projection"),
    *("semi_supervised", "multioutput", "feature_extraction", "feature_extraction.text"),
)
_EXPERIMENTAL = {
    "IterativeImputer": "enable_iterative_imputer",
    "HalvingGridSearchCV": "enable_halving_search_cv",
    "HalvingRandomSearchCV": "enable_halving_search_cv",
}
# The libraries' other functions include ones that download, write files and start processes.
_FUNCTION_MODULES = ("sklearn.feature_selection", "sklearn.metrics")
_PRIVATE_MODULES = ("tests", "testing", "_testing", "conftest", "externals", "_build_utils")


@dataclass(frozen=True)
class Importer:
    allowed: tuple[str, ...] = ()
    """The packages of --allow-import."""
    folders: tuple[str, ...] = ()
    """Where to look for files, and for allowed packages that are not installed."""
    files: tuple[Path, ...] = ()
    """The files of --allow-import."""

    @classmethod
    def allowing(cls, entries: Sequence[str], folders: Sequence[str]) -> "Importer":
        packages = tuple(entry for entry in entries if not is_file_name(entry))
        for package in packages:
            if not all(part.isidentifier() for part in package.split(".")):
                raise InputError(
                    f"{Flag('--allow-import')} takes a package's name or a file such as mine.py, "
                    f"not {quoted(package)}."
                )
        near = [str(Path.cwd()), *folders]
        files = tuple(find_file(entry, near) for entry in entries if is_file_name(entry))
        return cls(packages, tuple(folders), files)

    def load_metric(self, text: str) -> Metric:
        """A built-in metric, or a function from an allowed file or package."""
        if not names_code(text):
            return parse_metric(text)
        home, name = split_reference(text)
        file = self._allowed_file(home)
        if not (file or _within(home, self.allowed)):
            raise InputError(
                f"{quoted(text)} names code. If you trust it, pass {Flag('--allow-import', home)}."
            )
        own = load_function(f"{file or home}:{name}", self.folders)
        assert own.origin
        permitted = (own.origin.module, *_FUNCTION_MODULES, *self.allowed)
        _require_origin(text, undecorated(own.function), permitted)
        return own_metric(own)

    def load_class(self, path: str) -> Any:
        """An estimator, or a kernel or splitter that one takes."""
        found = self._load(path if "." in path or ":" in path else _dotted_path(path))
        if not inspect.isclass(found) or not any(
            hasattr(found, method) for method in ("fit", "is_stationary", "get_n_splits")
        ):
            raise InputError(f"{quoted(path)} is not an estimator class.")
        return found

    def load_function(self, path: str) -> Any:
        module = _split(path)[0]
        if _within(module, LIBRARIES) and not _within(module, _FUNCTION_MODULES + self.allowed):
            raise InputError(
                f"{quoted(path)} is not in {' or '.join(_FUNCTION_MODULES)}. To load it all the "
                f"same, pass {Flag('--allow-import', module)}."
            )
        found = self._load(path, _FUNCTION_MODULES)
        if inspect.isclass(found) or not callable(found):
            raise InputError(f"{quoted(path)} is not a function.")
        return found

    def _load(self, path: str, homes: tuple[str, ...] = LIBRARIES) -> Any:
        module_name, name = _split(path)
        permitted = homes + self.allowed
        if file := self._allowed_file(module_name):
            module = file_origin(file).load()
            permitted += (module.__name__,)
        else:
            self._require_allowed(path, permitted)
            module = self._import(module_name, name)
            if not _within(module_name, LIBRARIES):
                note_code(getattr(module, "__file__", None))
        # One attribute of a real module: a walk such as sklearn.base.os.system has no way in.
        found = getattr(module, name, None)
        if found is None:
            public = [known for known in dir(module) if not known.startswith("_")]
            raise InputError(f"{module_name} has no {quoted(name)}.{_nearest(name, public)}")
        _require_origin(path, found, permitted)
        return found

    def _allowed_file(self, home: str) -> Path | None:
        """The file that `own.py` or `own` stands for. One that is not allowed is refused."""
        if not is_file_name(home):
            by_stem = (file for file in self.files if file.stem == home)
            return None if _within(home, LIBRARIES + self.allowed) else next(by_stem, None)
        modules = (Path(folder, f"{name}.py") for folder in self.folders for name in self.allowed)
        allowed = {*self.files, *(file.resolve() for file in modules if file.is_file())}
        for folder in self.folders:
            if (file := Path(folder, Path(home).expanduser()).resolve()) in allowed:
                return file
        path = shlex.quote(os.path.relpath(find_file(home, self.folders)))
        raise InputError(
            f"Loading {quoted(home)} runs its code. If you trust it, pass "
            f"{Flag('--allow-import', path)}."
        )

    def _require_allowed(self, path: str, permitted: tuple[str, ...]) -> None:
        module = _split(path)[0]
        package, *inner = module.split(".")
        if not _within(module, permitted):
            raise InputError(
                f"{quoted(path)} is outside scikit-learn, LightGBM, XGBoost and "
                f"CatBoost.{suggestion(package, LIBRARIES)} Importing runs its code: if you trust "
                f"it, pass {Flag('--allow-import', package)}."
            )
        hidden = any(part.startswith("__") or part in _PRIVATE_MODULES for part in inner)
        if hidden and not _within(module, self.allowed):
            raise InputError(f"{quoted(module)} is no part of a library's interface.")

    def _import(self, module: str, name: str) -> ModuleType:
        package = module.partition(".")[0]
        if package in ("lightgbm", "xgboost"):
            require_extra("boost", f"{module}.{name}", package)
        try:
            with self._searching(package), warnings.catch_warnings(action="ignore"):
                if package == "sklearn" and name in _EXPERIMENTAL:
                    import_module(f"sklearn.experimental.{_EXPERIMENTAL[name]}")
                return import_module(module)
        except Exception as error:
            near = ""
            if package == "sklearn":
                near = suggestion(module, (f"sklearn.{known}" for known in _SKLEARN_MODULES))
            elif getattr(error, "name", None) == package:
                near = " Install it in evalkit's environment."
            raise InputError(
                f"cannot import {module}: {type(error).__name__}: {error}.{near}"
            ) from None

    @contextmanager
    def _searching(self, package: str) -> Iterator[None]:
        """Add the user's folders to the import path, but never so as to shadow a library."""
        own = package not in LIBRARIES and package not in sys.modules and not find_spec(package)
        added = [folder for folder in self.folders if own and folder not in sys.path]
        sys.path.extend(added)
        if added:
            invalidate_caches()
        try:
            yield
        finally:
            for folder in added:
                sys.path.remove(folder)


def _require_origin(path: str, found: Any, permitted: tuple[str, ...]) -> None:
    origin = getattr(found, "__module__", None) or getattr(found, "__name__", "")
    if not _within(origin, permitted):
        raise InputError(
            f"{quoted(path)} comes from {quoted(origin)}, which is not allowed. If you trust it, "
            f"pass {Flag('--allow-import', origin.partition('.')[0])}."
        )


def _split(path: str) -> tuple[str, str]:
    if is_file_name(path.rpartition(":")[0]):
        return split_reference(path)
    module, _, name = path.rpartition(":" if ":" in path else ".")
    if not all(part.isidentifier() for part in (*module.split("."), name)):
        raise InputError(f"{quoted(path)} is not a path such as package.module:name.")
    return module, name


def _within(module: str, packages: tuple[str, ...]) -> bool:
    return any(module == package or module.startswith(f"{package}.") for package in packages)


def _dotted_path(name: str) -> str:
    """The dotted path of a bare class name."""
    for prefix, library in _PREFIXES.items():
        if name.startswith(prefix):
            return f"{library}.{name}"
    if name in _EXPERIMENTAL:
        import_module(f"sklearn.experimental.{_EXPERIMENTAL[name]}")
    known: list[str] = []
    for short in _SKLEARN_MODULES:
        module = import_module(f"sklearn.{short}")
        classes = [
            key
            for key, value in vars(module).items()
            if inspect.isclass(value) and value.__module__.startswith("sklearn.")
        ]
        if name in classes:
            return f"{module.__name__}.{name}"
        known += classes
    raise InputError(
        f"scikit-learn has no class {quoted(name)}.{_nearest(name, known)} For another "
        "library, give a dotted path such as lightgbm.LGBMClassifier."
    )


def _nearest(name: str, known: list[str]) -> str:
    """Suggest a known name, preferring one with the same letters: SCV means SVC, not SVR."""
    return suggestion(name, [other for other in known if sorted(other) == sorted(name)] or known)
