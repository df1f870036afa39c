"""Fingerprint the code behind a member, so that a change to it is noticed."""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path

from evalkit.training.config.blueprints import Blueprint, parts_of
from evalkit.training.config.imports import LIBRARIES, Importer
from evalkit.training.config.members import Member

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
