"""Run a job so that its result says which version, options and files made it."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import evalkit
from evalkit.options import declared
from evalkit.provenance import Provenance, recording
from evalkit.tables.source import Source

_IN_MEMORY = "(in memory)"


def with_provenance(function: Callable[[Any], Any], options: Any) -> Any:
    with recording() as files:
        result = function(options)
        # The predictions lead the list, although the truth and the code are read before them.
        truth = _plain(getattr(options, "truth", None))
        for path in sorted(files, key=lambda path: (path.endswith(".py"), path == truth)):
            files[path] = files.pop(path)
    effective = {
        entry.key: _plain(value)
        for entry in declared(options.__class__)
        if (value := getattr(options, entry.name)) is not None and entry.name != "provenance"
    }
    if "scheduler" in effective:
        effective["scheduler"] = _without_credentials(effective["scheduler"])
    # An old Typer gives an empty list for a repeatable option that was left out.
    effective = {key: value for key, value in sorted(effective.items()) if value != []}
    return replace(result, _provenance=Provenance(evalkit.__version__, effective, files))


def _without_credentials(address: str) -> str:
    return re.sub(r"^(\w+://)?.*@", r"\1", address).partition("?")[0]


def _plain(value: Any) -> Any:
    """A value as strict JSON. Data in memory is left out, and so is any object's address."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Source):
        return _plain(value.path) if value.path else _IN_MEMORY
    if isinstance(value, str | os.PathLike):
        return os.fsencode(value).decode(errors="backslashreplace")
    if isinstance(value, int | float | None):
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value
    if isinstance(value, Mapping):
        # A list under a name is a column of data, such as each row's price.
        return {
            str(name): _IN_MEMORY if isinstance(part, list | tuple) else _plain(part)
            for name, part in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return getattr(value, "__name__", _IN_MEMORY) if callable(value) else _IN_MEMORY
