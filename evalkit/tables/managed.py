"""Folders that another system manages, in which not every file is part of the table."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from evalkit.errors import InputError, quoted, require_extra
from evalkit.provenance import note_read
from evalkit.tables.formats.typed import as_cells

DELTA_LOG = "_delta_log"
_EXPORT = "Export its current rows to a new folder of Parquet files, and name that."
_MARKS = {
    DELTA_LOG: "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json*": "an Iceberg table",
    "_spark_metadata": "a Spark streaming sink",
}
_HARMLESS_FEATURES = {
    *("timestampNtz", "typeWidening", "v2Checkpoint", "vacuumProtocolCheck", "variantType"),
    *("columnMapping", "deletionVectors"),
}
"""Those of Delta Lake's readers. The last two are refused where they are in use."""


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


def superseded_files(entries: list[Path]) -> set[str]:
    """The names that Databricks' commit files say are no longer, or never were, of the table."""
    added, removed, jobs = set[str](), set[str](), set[str]()
    for entry in entries:
        if job := re.fullmatch(r"_committed_(\d+)", entry.name):
            note_read(entry, entry)
            try:
                commit = json.loads(entry.read_bytes())
                added.update(commit["added"])
                removed.update(commit["removed"])
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{entry} should list the files that a Databricks job added and removed, but "
                    f"cannot be read, so the table's rows are unknown. {_EXPORT}"
                ) from None
            jobs.add(job[1])
    names = {entry.name for entry in entries}
    # A vacuum deletes old files and old commit files, in no set order.
    vacuumed = any(name.startswith("_committed_vacuum") for name in names)
    if not vacuumed and (lost := sorted(added - removed - names)):
        raise InputError(
            f"{entries[0].parent} lacks {quoted(lost[0])}, which a _committed_ file lists, so rows "
            "are missing. Copy the whole folder."
        )
    # A task that was tried twice leaves a file that its job did not commit.
    written = {
        name for name in names if (job := re.search(r"-tid-(\d+)-", name)) and job[1] in jobs
    }
    return removed | (written - added)


def delta_files(folder: Path) -> tuple[list[str], dict[Path, dict[str, str]]]:
    """A Delta Lake table's columns, and its latest files, each with its partition's values."""
    require_extra("delta", f"Reading the Delta Lake table {folder}", "deltalake")
    from deltalake import DeltaTable

    try:
        table = DeltaTable(folder.absolute())
        files = pa.table(table.get_add_actions(flatten=True))
        paths = [unquote(path) for path in files["path"].to_pylist()]
        if not (reason := _unsupported(table, paths)):
            keys = table.metadata().partition_columns
            cells = {key: as_cells(files[f"partition.{key}"]) for key in keys if paths}
            columns = [column.name for column in table.schema().fields]
    except Exception as error:  # deltalake raises plain exceptions as well as its own.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or repr(error)
    if reason:
        raise InputError(f"Cannot read the Delta Lake table {folder}: {reason}. {_EXPORT}")
    for commit in sorted((folder / DELTA_LOG).glob("*.json")):
        note_read(commit, commit)
    return columns, {
        folder / path: {key: values[at] for key, values in cells.items()}
        for at, path in enumerate(paths)
    }


def _unsupported(table: Any, paths: list[str]) -> str | None:
    """Why the table's rows may not be simply those of its files."""
    features = set(table.protocol().reader_features or ())
    if unknown := features - _HARMLESS_FEATURES:
        return f"it uses {', '.join(sorted(unknown))}"
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        return "it uses column mapping"
    if any(path.startswith("/") or ":/" in path or ".." in Path(path).parts for path in paths):
        return "its log names files outside its folder"
    if "deletionVectors" in features and len(pa.table(table.deletion_vectors())):
        return "it marks deleted rows with deletion vectors"
    return None
