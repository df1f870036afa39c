"""Write outputs whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evalkit.errors import InputError


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, the paths that could not be written or would lose data."""
    sources = [path for path in inputs if os.path.exists(path)]  # noqa: PTH110 (never raises)
    taken: set[Path] = set()
    for path in outputs:
        target = path.resolve()
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if _is_device(path):
            continue
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
        if target in taken:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        taken.add(target)
        for source in sources:
            if path.exists() and path.samefile(source):
                raise InputError(f"{path} is an input. Write the output to another file.")
            if source.resolve() in target.parents:
                raise InputError(f"{path} is inside the input {source}. Write it elsewhere.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block succeeds."""
    if _is_device(path):
        yield path
        return
    target = path.resolve()
    try:
        # A folder, so that the scratch file can have the name that writers take their format from.
        with TemporaryDirectory(".partial", ".", target.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def _is_device(path: Path) -> bool:
    """Whether this is a pipe or a device such as /dev/null, which a rename would destroy."""
    return path.is_char_device() or path.is_fifo()
