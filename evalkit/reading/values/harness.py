"""What a log of lm-evaluation-harness settles: its values, its filters and its model's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from evalkit.doubts import Doubt
from evalkit.errors import InputError, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.reading.selection import rows_by_value
from evalkit.reading.table_roles import JobRoles, TableRoles
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.formats.typed import SPACE_IN_ITEM
from evalkit.tables.names import names_from_paths
from evalkit.tables.source import Source
from evalkit.tables.table import Table

LOG_LIKELIHOOD = "perplexity"
"""Under this name the harness logs each example's log-likelihood, and reports exp(-mean)."""
_BOOKKEEPING = re.compile(r"doc(_id)?|target|arguments|(filtered_)?resps|filter|\w+_hash|.*\..*")
_FILE_NAME = re.compile(r"samples_.+_\d{4}-\d\d-\d\dT[\d.-]+\.jsonl(\.\w+)?")


def logged_values(tables: Sequence[Table]) -> tuple[list[str], list[Notice]]:
    """The metrics that every log has one number of for each example."""
    logged = [_metric_names(table) for table in tables]
    every = list(dict.fromkeys(name for names in logged for name in names))
    shared = [name for name in every if all(name in names for names in logged)]
    if not shared:
        raise InputError(
            f"{listed((table.name for table in tables), show=str)}: no metric is in every log. "
            f"Give logs of one task, or name a column with {Flag('--value')}."
        )
    pooled = [name for name in shared if any(is_pooled(table, name) for table in tables)]
    if pooled == shared:
        raise InputError(f"{tables[0].name} has no value to average. {about_pooled(pooled)}")
    values = [name for name in shared if name not in pooled]
    message = f"Read {listed(values)} for each doc_id of lm-evaluation-harness."
    notices = [Notice("harness_log", message)]
    if pooled:
        notices.append(Notice("values_left_out", about_pooled(pooled)))
    if others := [name for name in every if name not in shared]:
        notices.append(Notice("values_left_out", f"Left out {listed(others)}: some log lacks it."))
    return values, notices


def _metric_names(table: Table) -> list[str]:
    """Early releases of the harness do not list the metrics, and write them after all else."""
    if (at := table.find("metrics")) is None:
        return [name for name in table.header if not _BOOKKEEPING.fullmatch(name)]
    names = Column(table, at).items[1].unique().to_pylist()
    return [name.replace(SPACE_IN_ITEM, " ") for name in names]


def is_pooled(table: Table, name: str) -> bool:
    """Whether the log has a list or an object under the name, as it has for bleu."""
    if (at := table.find(name)) is None:
        return True
    cells = [cell for cell in table.first_cells(at) if cell]
    several = sum(bool(re.search(r"^[\[({]|\S\s+\S", cell)) for cell in cells)
    return 2 * several > len(cells) or not cells


def about_pooled(names: Sequence[str]) -> str:
    return (
        f"The harness works out {listed(names)} from all examples together, so that is no mean of "
        "rows, and is not scored. Its results file has the figure."
    )


def doubt_filters(job: JobRoles) -> Iterator[Doubt]:
    """Each filter extracts another answer from the same response, and has a row of its own."""
    for roles in job.all:
        if (at := roles.table.find("filter")) is None or at in roles.ids:
            continue
        if len(filters := job.evidence.ask(rows_by_value, roles.place(at))) > 1:
            yield Doubt(
                "several_filters",
                f"{roles.table.name} scores each example under the filters {listed(filters)}. "
                "Their mean would be the score of none.",
                [["--where", f"filter={name}"] for name in filters],
            )
            return


def hash_column(roles: TableRoles) -> int | None:
    return roles.table.find("doc_hash") if roles.ids else None


def refuse_other_documents(first: Column, other: Column) -> None:
    """The two columns hold the doc_hash of rows that have the same id."""
    differs = to_numpy(pc.not_equal(first.text(), other.text().cast(first.text().type)))
    if differs.any():
        row = int(differs.argmax())
        way_out = "Give logs of one task, made from the same version of its data."
        if first.table is other.table:
            way_out += f" To pool several tasks, pass {Flag('--id', 'doc_hash')}."
        other.fail(
            row,
            f"{{}} differs from {quoted(first.cell(row))} in {first.locate(row)}, so one id stands "
            f"for two questions. {way_out}",
        )


def named_after_folders(sources: Sequence[Source]) -> list[Source]:
    """The harness writes OUT/ORG__MODEL/samples_TASK_TIME.jsonl, so the folder names the model."""
    paths = [
        s.path for s in sources if s.path and not s.model and _FILE_NAME.fullmatch(s.path.name)
    ]
    folders = [path.absolute().parent for path in paths]
    if not paths or len({*folders}) < len(folders):
        return list(sources)
    names = dict(zip(paths, _folder_names(folders), strict=True))
    return [replace(s, model=s.model or names.get(s.path or Path())) for s in sources]


def _folder_names(folders: Sequence[Path]) -> list[str]:
    models = [folder.name.rpartition("__")[2] for folder in folders]
    for names in (models, [folder.name for folder in folders]):
        if len({*names}) == len(names) and all(names):
            return names
    return names_from_paths([*map(str, folders)])
