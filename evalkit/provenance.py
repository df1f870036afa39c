"""What a result was made from. Code that reads a file says so with `note_read`.

That keeps every output off the file, and lets a recording hash it.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalkit.errors import InputError
from evalkit.files import protect

Digests = dict[str, str]
"""The SHA-256 of each file, by its path."""

_recording: ContextVar[Digests | None] = ContextVar("recording", default=None)


@dataclass(frozen=True)
class Provenance:
    version: str
    options: Mapping[str, Any]
    """By long option, as a config file spells them."""
    files: Mapping[str, str]

    def to_dict(self) -> dict[str, Any]:
        files = [{"path": path, "sha256": digest} for path, digest in self.files.items()]
        return {"version": self.version, "options": dict(self.options), "files": files}

    def spelt_options(self) -> dict[str, str]:
        """Each value as text, for the formats that cannot nest."""
        import json

        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.options.items()
        }

    def properties(self) -> list[tuple[str, str]]:
        """Everything, as flat names and values."""
        return [
            ("provenance.version", self.version),
            *((f"provenance.option.{name}", text) for name, text in self.spelt_options().items()),
            *((f"provenance.sha256.{path}", digest) for path, digest in self.files.items()),
        ]


@contextmanager
def recording() -> Iterator[Digests]:
    """Collect the files read in this block. Those that an outer block had read come last."""
    earlier, digests = _recording.get() or {}, Digests()
    token = _recording.set(digests)
    try:
        yield digests
        digests.update(earlier)
    finally:
        _recording.reset(token)


def note_read(name: str | os.PathLike[str], content: bytes | Path) -> None:
    """Pass the bytes where they are at hand, since a pipe gives them only once."""
    source = content if isinstance(content, Path) else Path(name)
    protect(Path("/dev/stdin") if source == Path("-") else source)
    digests, path = _recording.get(), os.fsencode(name).decode(errors="backslashreplace")
    if digests is None or path in digests:
        return
    import hashlib

    if isinstance(content, bytes):
        digests[path] = hashlib.sha256(content).hexdigest()
    elif content.is_file():
        try:
            with content.open("rb") as stream:
                digests[path] = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def note_code(file: str | Path | None, source: bytes | None = None) -> None:
    """Code is found by its full path, and listed from the working folder if it lies in that."""
    if file is not None:
        path, here = Path(file), Path.cwd()
        name = path.relative_to(here) if path.is_relative_to(here) else path
        note_read(name, path if source is None else source)
