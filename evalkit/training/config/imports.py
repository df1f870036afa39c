"""Import the classes and functions that models.yaml names, if the allow-list permits them."""

import inspect
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from evalkit.errors import InputError, quoted, require_extra, suggestion

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")

_PREFIXES = {"LGBM": "lightgbm", "XGB": "xgboost", "CatBoost": "catboost"}
# Where a bare name is sought, likeliest first.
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
    """Where to look for allowed packages that are not installed."""

    def __post_init__(self) -> None:
        for package in self.allowed:
            if not all(part.isidentifier() for part in package.split(".")):
                raise InputError(
                    f"--allow-import takes a package's name, such as mine for mine.py, not "
                    f"{quoted(package)}."
                )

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
                f"same, pass --allow-import {module}."
            )
        found = self._load(path, _FUNCTION_MODULES)
        if inspect.isclass(found) or not callable(found):
            raise InputError(f"{quoted(path)} is not a function.")
        return found

    def _load(self, path: str, homes: tuple[str, ...] = LIBRARIES) -> Any:
        module_name, name = _split(path)
        permitted = homes + self.allowed
        package, *inner = module_name.split(".")
        if not _within(module_name, permitted):
            raise InputError(
                f"{quoted(path)} is outside scikit-learn, LightGBM, XGBoost and CatBoost."
                f"{suggestion(package, LIBRARIES)} Importing runs its code: if you trust it, pass "
                f"--allow-import {package}."
            )
        hidden = any(part.startswith("__") or part in _PRIVATE_MODULES for part in inner)
        if hidden and not _within(module_name, self.allowed):
            raise InputError(f"{quoted(module_name)} is no part of a library's interface.")
        module = self._import(module_name, name)
        # One attribute of a real module: a walk such as sklearn.base.os.system has no way in.
        found = getattr(module, name, None)
        if found is None:
            public = [known for known in dir(module) if not known.startswith("_")]
            raise InputError(f"{module_name} has no {quoted(name)}.{_nearest(name, public)}")
        origin = getattr(found, "__module__", None) or getattr(found, "__name__", "")
        if not _within(origin, permitted):
            raise InputError(
                f"{quoted(path)} comes from {quoted(origin)}, which is not allowed. If you trust "
                f"it, pass --allow-import {origin.partition('.')[0]}."
            )
        return found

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


def _split(path: str) -> tuple[str, str]:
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
    """In names as short as SVC and SVR, swapped letters are the likelier slip."""
    return suggestion(name, [other for other in known if sorted(other) == sorted(name)] or known)
