"""Write outputs whole or not at all, and never over a file that was read or is read-only."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from evalkit.errors import InputError

_MOST_LINKS = 40
_WRITE_PERMISSIONS = 0o222

_guards: ContextVar[tuple[tuple[Sequence[Path], list[Path]], ...]] = ContextVar(
    "guards", default=()
)
"""For each open `guarding_inputs` block, its outputs and the paths that it has read."""
_partial_files: set[Path] = set()


@contextmanager
def guarding_inputs(outputs: Sequence[Path] = ()) -> Iterator[list[Path]]:
    """Collect the paths that the block reads, and stop it as soon as one clashes with an output."""
    check_outputs(outputs)
    inputs: list[Path] = []
    token = _guards.set((*_guards.get(), (outputs, inputs)))
    try:
        yield inputs
    finally:
        _guards.reset(token)
    # The work may have imported more code.
    check_outputs(outputs, inputs)


def protect(source: Path) -> None:
    """Keep outputs off this file, or out of this folder."""
    for outputs, inputs in _guards.get():
        inputs.append(source.absolute())
        for path in outputs:
            with _naming(path):
                _refuse_inputs(path, [source])


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, the paths that could not be written or would lose data."""
    sources = list(inputs)
    taken: set[Path] = set()
    for path in outputs:
        with _naming(path):
            _check_output(path, sources, taken)


def _check_output(path: Path, sources: list[Path], taken: set[Path]) -> None:
    # This raises for a name that is too long, and for a loop of links.
    with suppress(FileNotFoundError):
        path.stat()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if _is_device(path):
        return
    _refuse_inputs(path, sources)
    target = path.resolve()
    if (descriptor := _descriptor(path)) is not None:
        os.write(descriptor, b"")
        return
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is not writable.")
    # A rename needs no permission on the file, and root is given every permission.
    if path.exists() and not (
        path.stat().st_mode & _WRITE_PERMISSIONS and os.access(path, os.W_OK)
    ):
        raise InputError(f"{path} is read-only. Write to another file, or make it writable.")
    if target in taken:
        raise InputError(f"{path} is named for two outputs. Give each its own file.")
    taken.add(target)
    for descriptor, stream in ((1, "output"), (2, "error")):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                raise InputError(f"Standard {stream} goes to {path} too. Give each its own file.")


def _refuse_inputs(path: Path, sources: Sequence[Path]) -> None:
    if _is_device(path):
        return
    target, exists = path.resolve(), path.exists()
    if exists and target.suffix == ".py":
        # Users' code may import more of their code, which only Python sees being read.
        sources = [*sources, *_imported_files()]
    for source in filter(os.path.exists, sources):
        if exists and path.samefile(source):
            raise InputError(f"{path} is an input. Write the output to another file.")
        if source.is_dir() and source.resolve() in target.parents:
            raise InputError(f"{path} is inside the input {source}. Write it elsewhere.")


def _imported_files() -> list[Path]:
    # `vars` asks nothing of a module that loads its attributes lazily.
    modules = [module for module in [*sys.modules.values()] if isinstance(module, ModuleType)]
    return [Path(file) for module in modules if (file := vars(module).get("__file__"))]


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file takes its place once the block succeeds. An open stream keeps what it holds."""
    with _naming(path):
        if (descriptor := _descriptor(path)) is not None:
            sys.stdout.flush()
            # Opening it by name would empty the log that it appends to.
            with suppress(BrokenPipeError), os.fdopen(descriptor, "wb", closefd=False) as stream:
                yield stream
        elif _is_device(path):
            with path.open("wb") as stream:
                yield stream
        else:
            target = Path(os.path.realpath(path))
            scratch = target.with_name(f".{os.urandom(8).hex()}.partial")
            _partial_files.add(scratch)
            try:
                with scratch.open("xb") as stream:
                    if target.exists():
                        scratch.chmod(stat.S_IMODE(target.stat().st_mode))
                    yield stream
                scratch.replace(target)
            finally:
                scratch.unlink(missing_ok=True)
                _partial_files.discard(scratch)


def remove_partial_files() -> None:
    """For a process that must end before its `writing` blocks do."""
    for path in _partial_files.copy():
        path.unlink(missing_ok=True)


def decoded(path: Path, content: bytes) -> str:
    """The text of a file of settings. Windows may have saved it as UTF-16, or with a BOM."""
    encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    try:
        return content.decode(encoding)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    with writing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _descriptor(path: Path) -> int | None:
    """The number of the open stream that a path such as /dev/stdout or /dev/fd/3 leads to."""
    for _ in range(_MOST_LINKS):
        path = Path(os.path.realpath(path.parent), path.name)
        if own := re.fullmatch(rf"/(?:dev|proc/{os.getpid()})/fd/([0-9]{{1,9}})", str(path)):
            return int(own[1])
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _is_device(path: Path) -> bool:
    """Whether this is a pipe or a device such as /dev/null, which a rename would destroy."""
    return path.exists() and not (path.is_file() or path.is_dir())
