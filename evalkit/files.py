"""Write outputs whole or not at all, and never over an input."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from evalkit.errors import InputError

_MOST_LINKS = 40


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, the paths that could not be written or would lose data."""
    sources = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (never raises)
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
    target = path.resolve()
    for source in sources:
        if path.exists() and path.samefile(source):
            raise InputError(f"{path} is an input. Write the output to another file.")
        if source.resolve() in target.parents:
            raise InputError(f"{path} is inside the input {source}. Write it elsewhere.")
    if (descriptor := _descriptor(path)) is not None:
        os.write(descriptor, b"")
        return
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is not writable.")
    if target in taken:
        raise InputError(f"{path} is named for two outputs. Give each its own file.")
    taken.add(target)
    for descriptor, stream in ((1, "output"), (2, "error")):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                raise InputError(f"Standard {stream} goes to {path} too. Give each its own file.")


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
            try:
                with scratch.open("xb") as stream:
                    if target.exists():
                        shutil.copymode(target, scratch)
                    yield stream
                scratch.replace(target)
            finally:
                scratch.unlink(missing_ok=True)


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
