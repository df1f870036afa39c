"""Folders that another system manages, in which not every file is part of the table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from evalkit.errors import InputError
from evalkit.provenance import note_read

DELTA_LOG = "_delta_log"
_EXPORT = "Export its current rows to a new folder of Parquet files, and name that."
_MARKS = {
    DELTA_LOG: "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json*": "an Iceberg table",
    "_spark_metadata": "a Spark streaming sink",
}
_HARMLESS_FEATURES = {"timestampNtz", "vacuumProtocolCheck", "deletionVectors", "columnMapping"}
"""The last two are refused where they are in use."""


def refuse_managed(folder: Path) -> None:
    """Refuse such a table, and a partition or the data folder of one."""
    here = folder.resolve()
    for root in (here, *here.parents):
        for mark, kind in _MARKS.items():
            if any(root.glob(mark)):
                raise InputError(
                    f"{folder} is {'' if root == here else 'part of '}{kind}, which keeps files "
                    f"that are superseded or were never committed. {_EXPORT}"
                )
        if "=" not in root.name and root.name != "data":
            return


def refuse_unfinished(entries: list[Path]) -> None:
    """Refuse a folder with these entries if a job is writing to it, or died doing so."""
    names = {entry.name for entry in entries}
    for entry in entries:
        if entry.name == "_temporary" or entry.name.startswith(".spark-staging"):
            # _SUCCESS alone proves nothing, since an earlier job may have left it.
            unfinished = "_SUCCESS" not in names or any(p.is_file() for p in entry.rglob("*"))
        else:
            job = entry.name.removeprefix("_started_")
            unfinished = job != entry.name and f"_committed_{job}" not in names
        if unfinished:
            raise InputError(
                f"{entry} shows that a Spark or Hadoop job has not finished, so rows may be "
                f"missing. Let it finish or run it again. If all rows are there, remove {entry}."
            )


def delta_files(folder: Path) -> dict[Path, dict[str, str]]:
    """The files of a Delta Lake table's latest version, each with its partition's values."""
    live: dict[Path, dict[str, str]] = {}
    try:
        for action in _delta_actions(folder / DELTA_LOG):
            if reason := _unsupported(action):
                raise ValueError(reason)
            if removed := action.get("remove"):
                live.pop(folder / unquote(removed["path"]), None)
            if added := action.get("add"):
                values = sorted((added.get("partitionValues") or {}).items())
                live[folder / unquote(added["path"])] = {key: cell or "" for key, cell in values}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = str(error) if type(error) is ValueError else f"its log is unreadable ({error!r})"
        raise InputError(
            f"Cannot read the Delta Lake table {folder}: {reason}. {_EXPORT}"
        ) from None
    return live


def _delta_actions(log: Path) -> Iterator[Any]:
    commits = sorted(log.glob("[0-9]" * 20 + ".json"))
    if not commits or int(commits[-1].stem) != len(commits) - 1:
        raise ValueError("its log no longer has every version, and checkpoints are not read")
    for commit in commits:
        note_read(commit, commit)
        actions = [json.loads(line) for line in commit.read_bytes().splitlines() if line.strip()]
        # A commit's lines have no order, and one that removes and adds a file keeps it.
        yield from sorted(actions, key=lambda action: "add" in action)


def _unsupported(action: Any) -> str | None:
    """Why the table's rows may not be simply those of its files."""
    protocol, added = action.get("protocol") or {}, action.get("add") or {}
    settings = (action.get("metaData") or {}).get("configuration") or {}
    if unknown := set(protocol.get("readerFeatures") or ()) - _HARMLESS_FEATURES:
        return f"it uses {', '.join(sorted(unknown))}"
    if protocol.get("minReaderVersion", 1) > 3:
        return "it needs a newer reader"
    if settings.get("delta.columnMapping.mode", "none") != "none":
        return "it uses column mapping"
    if added.get("deletionVector"):
        return "it uses deletion vectors"
    path = unquote(added.get("path", ""))
    if path.startswith("/") or ":/" in path or ".." in Path(path).parts:
        return "its log names files outside its folder"
    return None
