"""Where a table comes from: a path, a pipe or a frame, and its bytes, unpacked if need be."""

import glob
import io
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.tables.arrays import Arrays, from_stream, is_pandas

if TYPE_CHECKING:
    import pandas as pd


Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
Inputs: TypeAlias = (
    "Input | Source | Sequence[Input | Source] | Mapping[str, Input | Sequence[Input]]"
)


@dataclass(frozen=True)
class Source:
    origin: Any
    """A path, a DataFrame, a Series, an Arrow table, an array, or `Arrays` given by keyword."""
    model: str | None = None
    """The name that the user gave to its model."""
    run: int | None = None
    """Its place, from 1, if several sources were given under that name."""

    @property
    def path(self) -> Path | None:
        return self.origin if isinstance(self.origin, Path) else None


def sources_of(inputs: Inputs) -> list[Source]:
    """The sources in an API argument or on a command line, where `NAME=path` names a model."""
    if isinstance(inputs, Mapping):
        found = [each for name, given in inputs.items() for each in _named(str(name), given)]
    else:
        found = [each for given in expand_globs(inputs) for each in _sources(given)]
        if len(found) > 1:
            # Inputs in memory have no file name, so their models are named 1, 2 and so on.
            found = [
                s if s.path else replace(s, model=s.model or str(n)) for n, s in enumerate(found, 1)
            ]
    if not found:
        raise InputError("There is nothing to read. Name a file of predictions.")
    return found


def holds_data(given: Any) -> bool:
    """Whether an argument holds a table or values, and not only paths or names."""
    if isinstance(given, Mapping):
        return any(map(holds_data, given.values()))
    if isinstance(given, list | tuple):
        return any(map(holds_data, given))
    return not (given is None or isinstance(given, str | os.PathLike))


def source_of(given: Input, flag: str) -> Source:
    """The source in an argument that takes only one."""
    first, *others = sources = _sources(only_match(given, flag))
    if others:
        paths = listed(source.origin for source in sources)
        raise InputError(f"{Flag(flag)} takes one file, and {given} matches {paths}.")
    return first


def lists_runs(given: Any) -> bool:
    """Whether a dict's value is a list of files or frames, and not a model's predictions."""
    if not isinstance(given, list | tuple) or not given:
        return False
    if not all(isinstance(each, str) for each in given):
        first = given[0]
        return isinstance(first, os.PathLike) or is_pandas(first) or hasattr(first, "columns")
    # Labels are text too, but they repeat, and no file is named after them.
    files = (os.path.isfile(each) or _matches(each) for each in given[:10])  # noqa: PTH113
    return any(files) and 2 * len({*given}) >= len(given)


def expand_globs(inputs: Any) -> list[Any]:
    """The inputs, with each glob replaced by its matches, since not every shell does that."""
    inputs = inputs if isinstance(inputs, list | tuple) else [inputs]
    return [match for given in inputs for match in _matches(given) or [given]]


def natural_order(path: Path) -> list[tuple[list[str | int], str]]:
    """part-2 comes before part-10."""
    return [
        ([int(p) if at % 2 else p for at, p in enumerate(re.split(r"([0-9]+)", name))], name)
        for name in path.parts
    ]


def _is_glob(given: Any) -> bool:
    """Whether a path is a pattern. One that exists is taken literally, even with * in its name."""
    if not isinstance(given, str | os.PathLike):
        return False
    path = os.fspath(given)
    return bool(re.search(r"[*?]|\[.+\]", path)) and "\0" not in path and not os.path.lexists(path)


def _matches(given: Any) -> list[Path]:
    # Unlike Path.glob, this takes absolute patterns and skips hidden files, as a shell does.
    found = glob.glob(os.fspath(given)) if _is_glob(given) else []  # noqa: PTH207
    return sorted(map(Path, found), key=natural_order)


def only_match(given: Any, flag: str) -> Any:
    """The file that a glob stands for. Anything else comes back as it is."""
    matches = _matches(given)
    if len(matches) > 1:
        raise InputError(f"{Flag(flag)} takes one file, and {given} matches {listed(matches)}.")
    return matches[0] if matches else given


def _named(name: str, given: Any) -> list[Source]:
    """Several files or frames under one name are the runs of that model."""
    origins = [*map(_origin, expand_globs(given))]
    paths = [os.path.realpath(origin) for origin in origins if isinstance(origin, Path)]
    if not origins or len({*paths}) < len(paths):
        raise InputError(f"Give {quoted(name)} one file or more, and each of them once.")
    several = len(origins) > 1
    return [Source(origin, name, run if several else None) for run, origin in enumerate(origins, 1)]


def _sources(given: Any) -> list[Source]:
    if isinstance(given, Source):
        return [given]
    # Path.exists would raise for some text, such as a name that is too long.
    if isinstance(given, str) and not os.path.exists(given):  # noqa: PTH110
        name, _, path = given.partition("=")
        if name and path and os.sep not in name:
            return _named(name, path)
    return [Source(_origin(given))]


def _origin(given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if is_pandas(given) or isinstance(given, Arrays | np.ndarray):
        return given
    # A stream may be read only once, so it is kept as a table.
    if hasattr(given, "__arrow_c_stream__") and isinstance(table := from_stream(given), pa.Table):
        return table
    raise InputError(
        f"Expected a path, a table or a list of those, not {type(given).__name__}. Arrays go by "
        "keyword, as in y_true=y, y_pred=p, and a lazy frame must be collected first."
    )


@dataclass(frozen=True)
class Content:
    """Bytes that can be read more than once: a file on disk, or a copy in memory."""

    name: str
    stored: Path | bytes

    @property
    def size(self) -> int:
        return self.stored.stat().st_size if isinstance(self.stored, Path) else len(self.stored)

    def open(self) -> BinaryIO:
        return self.stored.open("rb") if isinstance(self.stored, Path) else io.BytesIO(self.stored)

    def open_native(self) -> Any:
        """A stream that Arrow's threads can read without holding the GIL."""
        if isinstance(self.stored, Path):
            return pa.OSFile(os.fsencode(self.stored))
        # A thread of Arrow's may be the last to let go of the buffer. One of Python's needs the
        # GIL then, and asking for it while Python exits aborts the process (apache/arrow#34314).
        copy = pa.allocate_buffer(len(self.stored))
        pa.FixedSizeBufferWriter(copy).write(self.stored)
        return pa.BufferReader(copy)

    def starts_with(self, signature: bytes) -> bool:
        """Whether the first bytes match a regular expression."""
        return bool(re.match(signature, self._first_bytes))

    @property
    def first_text(self) -> str:
        """Enough of the start to tell one text format from another."""
        return self._first_bytes.decode("utf-8-sig", "replace")

    @cached_property
    def _first_bytes(self) -> bytes:
        with self.open() as stream:
            return stream.read(4096)

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def in_utf8(self, encoding: str) -> "Content":
        if encoding.casefold().replace("_", "-") in ("utf-8", "utf8", "utf-8-sig"):
            return self
        try:
            return Content(self.name, self.read().decode(encoding).encode())
        except LookupError:
            raise InputError(
                f"{Flag('--encoding', quoted(encoding))} is not a text encoding."
            ) from None
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {encoding} text ({error}). Name another {Flag('--encoding')}."
            ) from None


def content_of(path: Path) -> Content:
    """The bytes at a path, or an InputError if it cannot be opened. `-` is standard input."""
    if str(path) == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("'-' reads standard input, but nothing is piped in.")
    try:
        if str(path) == "-":
            return Content("stdin", sys.stdin.buffer.read())
        if not path.is_file():
            # A pipe can be read only once.
            return Content(str(path), path.read_bytes())
        path.open("rb").close()
        return Content(str(path), path)
    except FileNotFoundError:
        if _is_glob(path):
            raise InputError(f"There is no file {path}, and none matches it as a glob.") from None
        neighbours = map(str, path.parent.glob(f"*{path.suffix}"))
        raise InputError(f"There is no file {path}.{suggestion(str(path), neighbours)}") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None


_COMPRESSED = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK\x03\x04",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
_TAR = rb"(?s).{257}ustar(\x0000|  \x00)"


def zip_names(content: Content) -> list[str]:
    """The names in a zip archive. The list is empty if it is damaged or is no zip."""
    if not content.starts_with(_COMPRESSED["zip"]):
        return []
    from evalkit.tables.archives import names_in_zip

    with content.open() as stream:
        return names_in_zip(stream)


def unpacked(content: Content) -> Content:
    """The content, decompressed and taken out of its tar archive where that is needed."""
    kind = next((kind for kind, start in _COMPRESSED.items() if content.starts_with(start)), None)
    if kind:
        content = _unpacked_as(kind, content)
    return _unpacked_as("tar", content) if content.starts_with(_TAR) else content


def _unpacked_as(kind: str, content: Content) -> Content:
    from evalkit.tables.archives import UNPACK_ERRORS, UNPACKERS

    try:
        return Content(content.name, UNPACKERS[kind](content.read()))
    except UNPACK_ERRORS as error:
        raise InputError(f"Cannot read {content.name}: {error}.") from None
