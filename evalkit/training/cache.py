"""Keep each fit's predictions on disk, under a hash of all that decides them."""

import hashlib
import io
import json
import os
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from evalkit.errors import InputError
from evalkit.files import write_atomically
from evalkit.flags import Flag
from evalkit.predictions import Array
from evalkit.training.config.members import Member
from evalkit.training.fingerprints import package_fingerprint
from evalkit.training.fit.task import Outcome, Task, TrainingData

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
            *(data.truth, data.grades, data.weights, data.groups, data.times),
            data.per and data.per.codes,
            _frame_digest(inputs.features),
        )
        self._new_rows = None if inputs.new_rows is None else _frame_digest(inputs.new_rows)
        self._stopping_keys: dict[str, str | None] = {}

    def load(self, task: Task) -> Outcome | None:
        """The stored fit, or None if it is not there or its file is damaged."""
        if (path := self._path(task)) is None:
            return None
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                facts = json.loads(stored["facts"].item())
                intact = facts.pop("check") == _digest(path.name, stored["scores"])
                return Outcome(stored["scores"], **facts) if intact else None
        except Exception:  # whatever is wrong with it, fitting again mends it
            return None

    def save(self, task: Task, outcome: Outcome) -> None:
        if (path := self._path(task)) is None:
            return
        facts, content = dict(vars(outcome)), io.BytesIO()
        facts["check"] = _digest(path.name, facts.pop("scores"))
        np.savez(content, scores=outcome.scores, facts=json.dumps(facts))
        write_atomically(path, content.getvalue())

    def _path(self, task: Task) -> Path | None:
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
