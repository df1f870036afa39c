"""Load the function that `own.py:function` or `package.module:function` names."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from evalkit.errors import InputError, quoted, suggestion
from evalkit.metrics.own_function import (
    MetricFunction,
    Origin,
    OwnFunction,
    describe_fault,
    run_quietly,
)
from evalkit.provenance import note_code


def names_code(text: str) -> bool:
    return ":" in text or is_file_name(text)


def is_file_name(text: str) -> bool:
    return text.strip().lower().endswith(".py")


def split_reference(text: str) -> tuple[str, str]:
    """The file or module, and the function's name."""
    home, _, name = (part.strip() for part in text.rpartition(":"))
    is_module = all(part.isidentifier() for part in home.split("."))
    if not (name.isidentifier() and (is_module or is_file_name(home))):
        raise InputError(
            f"{quoted(text)} does not name a function. Write own.py:function, or "
            "package.module:function."
        )
    return home, name


def find_file(name: str, folders: Sequence[str]) -> Path:
    """The file in the first folder that has it."""
    for folder in folders:
        if (path := Path(folder, Path(name).expanduser())).is_file():
            return path.resolve()
    raise InputError(f"There is no file {quoted(name)}.")


def load_function(text: str, folders: Sequence[str]) -> OwnFunction:
    """Files, and modules that are not installed, are sought in the folders."""
    home, name = split_reference(text)
    if is_file_name(home):
        origin = file_origin(find_file(home, folders))
    else:
        load = partial(_loaded, partial(import_module, home), home, tuple(folders), None)
        origin = Origin(home, load)
        note_code(getattr(load(), "__file__", None))
    return OwnFunction(_function_in(origin.load(), Path(home).name, name), name, origin)


def file_origin(path: Path) -> Origin:
    """Worker processes get the file's present text, whatever happens to it meanwhile."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    note_code(path, source)
    # Under a name of its own the file shadows no module, and runs again only once it is edited.
    import hashlib

    key = f"evalkit_own_{hashlib.sha256(repr((str(path), source)).encode()).hexdigest()[:16]}"
    return Origin(key, partial(_from_source, key, str(path), source))


def _from_source(key: str, file: str, source: bytes) -> ModuleType:
    def run() -> ModuleType:
        module = sys.modules[key] = ModuleType(key)
        module.__file__ = file
        try:
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[key]
            raise
        return module

    return sys.modules.get(key) or _loaded(run, Path(file).name, [str(Path(file).parent)], file)


def _loaded(
    load: Callable[[], ModuleType], home: str, folders: Sequence[str], file: str | None
) -> ModuleType:
    try:
        with _searching(folders):
            return run_quietly(load)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {home}{describe_fault(error, file)}.") from error


@contextmanager
def _searching(folders: Sequence[str]) -> Iterator[None]:
    """The folders come last on the import path, so that they shadow no library."""
    added = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    sys.path.extend(added)
    invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = [folder for folder in sys.path if folder not in added]


def _function_in(module: ModuleType, home: str, name: str) -> MetricFunction:
    if not hasattr(module, name):
        known = (key for key, value in vars(module).items() if callable(value))
        raise InputError(f"{home} has no function {quoted(name)}.{suggestion(name, known)}")
    found = getattr(module, name)
    if inspect.isclass(found) or not callable(found):
        raise InputError(f"{quoted(name)} in {home} is not a function.")
    return found
