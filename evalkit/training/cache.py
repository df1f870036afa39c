"""Keep each fit's predictions on disk, under a hash of all that decides them, code included."""

import ast
import hashlib
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions, version
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.errors import InputError
from evalkit.files import write_atomically
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.training.config.blueprints import Blueprint, parts_of
from evalkit.training.config.imports import LIBRARIES, Importer
from evalkit.training.config.members import Member
from evalkit.training.fit.task import FitOutcome, FitTask, TrainingData

_BOOSTERS = ("lightgbm", "xgboost", "xgboost-cpu", "catboost")

# A process goes on running a package as it was when imported, whatever is edited afterwards.
_when_loaded: dict[str, tuple[object, str]] = {}


def code_fingerprints(member: Member, importer: Importer) -> tuple[str, ...]:
    """An entry for each package that the member's classes and functions come from."""
    loaded = (
        (importer.load_class if isinstance(part, Blueprint) else importer.load_function)(part.path)
        for part in parts_of([member.estimator, member.objective])
    )
    packages = sorted({found.__module__.partition(".")[0] for found in loaded})
    return tuple(package_fingerprint(name, importer.folders) for name in packages)


def package_fingerprint(name: str, folders: Iterable[str]) -> str:
    package = sys.modules[name]
    release = f"{name} {getattr(package, '__version__', '')}".strip()
    if name in LIBRARIES:
        return release
    # Users edit their own code without giving it a new number, and it may wrap a booster.
    digest = hashlib.sha256()
    for booster in _BOOSTERS:
        digest.update(repr([found.version for found in distributions(name=booster)]).encode())
    roots = getattr(package, "__path__", None) or filter(None, [getattr(package, "__file__", "")])
    for source in _sources(list(map(Path, roots)), list(map(Path, folders))):
        digest.update(source)
    now = digest.hexdigest()[:16]
    if name not in _when_loaded or _when_loaded[name][0] is not package.__spec__:
        _when_loaded[name] = package.__spec__, now
    return f"{release} {_when_loaded[name][1]} {now}"


def _sources(roots: list[Path], folders: list[Path]) -> Iterator[bytes]:
    """A package's files, then those of the user's own modules that they import."""
    for root in roots:  # The list grows as imports are found.
        for file in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
            source = file.read_bytes()
            yield source
            for name in () if "site-packages" in root.parts else _imported_by(source):
                for folder in (root.parent, *folders):
                    found = (folder / name, folder / f"{name}.py")
                    roots += [p for p in found if p.exists() and not any(map(p.samefile, roots))]


def _imported_by(source: bytes) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


_BASE_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn")
_PACKAGE = Path(__file__).parents[1]


class Cache:
    """One file for each fit: plain arrays and JSON in an .npz, never a pickle."""

    def __init__(self, folder: Path, inputs: TrainingData) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            reason = "it is a file" if folder.is_file() else error.strerror
            raise InputError(f"Cannot use {folder} for {Flag('--cache')}: {reason}.") from None
        if not os.access(folder, os.W_OK):
            raise InputError(f"Cannot use {folder} for {Flag('--cache')}: it is not writable.")
        self.folder, self.inputs, data = folder, inputs, inputs.data
        self._common = _digest(
            [_own_code(), *map(version, _BASE_LIBRARIES), inputs.seed, data.task, data.labels],
            [data.gap],
            *(data.truth, data.grades, data.weights, data.groups, data.times),
            data.per and data.per.codes,
            _frame_digest(inputs.features),
        )
        self._new_rows = None if inputs.new_rows is None else _frame_digest(inputs.new_rows)
        self._stopping_keys: dict[str, str | None] = {}

    def load(self, task: FitTask) -> FitOutcome | None:
        """The stored fit, or None if it is not there or its file is damaged."""
        if (path := self._path(task)) is None:
            return None
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                facts = json.loads(stored["facts"].item())
                intact = facts.pop("check") == _digest(path.name, stored["scores"])
                return FitOutcome(stored["scores"], **facts) if intact else None
        except Exception:  # Whatever is wrong with the file, fitting again replaces it.
            return None

    def save(self, task: FitTask, outcome: FitOutcome) -> None:
        if (path := self._path(task)) is None:
            return
        facts, content = dict(vars(outcome)), io.BytesIO()
        facts["check"] = _digest(path.name, facts.pop("scores"))
        np.savez(content, scores=outcome.scores, facts=json.dumps(facts))
        write_atomically(path, content.getvalue())

    def _path(self, task: FitTask) -> Path | None:
        """The member's name is no part of the key, so renaming a member refits nothing."""
        if task.name not in self._stopping_keys:
            self._stopping_keys[task.name] = self._stopping_key(task.member)
        if (stopping := self._stopping_keys[task.name]) is None:
            return None
        fold, training_rows = task.fold, self.inputs.training_rows(task.fold)
        predicted = self._new_rows if fold is None else self.inputs.splits[fold].held_out
        key = _digest(self._common, task.member, task.code, stopping, training_rows, predicted)
        return self.folder / f"{key}.npz"

    def _stopping_key(self, member: Member) -> str | None:
        """The code and columns of a function that ends the fit. None if the code is unknown."""
        function = member.stopping and member.stopping.function
        if not function:
            return ""
        if not function.origin:
            return None  # A function handed over in Python may depend on any variable.
        package = function.origin.module.partition(".")[0]
        columns = {name: self.inputs.data.extras[name].tolist() for name in function.columns}
        return _digest(package_fingerprint(package, self.inputs.importer.folders), columns)


def _own_code() -> str:
    """Hash all of evalkit: its folds, metrics, preprocessing and objectives all shape a fit."""
    return _digest(*(file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py"))))


def _frame_digest(frame: pd.DataFrame) -> str:
    parts: list[object] = []
    for name, column in frame.items():
        if column.dtype == "category":
            parts += [name, column.cat.categories.tolist(), column.cat.codes.to_numpy()]
        else:
            parts += [name, column.to_numpy()]
    return _digest(*parts)


def _digest(*parts: Array | object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        else:
            digest.update(f"{part!r};".encode())
    return digest.hexdigest()[:40]
