"""A sample submission: the header, and the order of ids, that an output should copy."""

from contextlib import suppress
from dataclasses import dataclass, replace

from evalkit.errors import InputError, counted, listed
from evalkit.options import FileFormat
from evalkit.predictions import Array
from evalkit.reading.ids import match_ids
from evalkit.reading.infer.class_columns import ClassNames, match_named_columns
from evalkit.results import Notice
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.names import is_unnamed, looks_like_id
from evalkit.tables.opening import open_table
from evalkit.tables.source import Input, sources_of
from evalkit.tables.table import Table


@dataclass(frozen=True)
class Submission:
    table: Table
    id: Column | None

    @classmethod
    def read(cls, given: Input, layout: FileFormat, id_name: str | None) -> "Submission":
        source, plain = sources_of(given)[0], FileFormat(encoding=layout.encoding)
        table = open_table(source, plain, {"id"})
        if len(table.header) == 1 and layout.sep:
            # --sep describes the predictions, and the sample only if it needs one.
            table = open_table(source, replace(plain, sep=layout.sep), {"id"})
        return cls(table, _id_column(table, id_name))

    @property
    def value_columns(self) -> list[int]:
        return [at for at in _named(self.table) if not (self.id and at == self.id.position)]

    def order(self, ids: Column | None, rows: int) -> tuple[Array | None, list[Notice]]:
        """For each row of the sample, the row of predictions that fills it."""
        if self.id and ids:
            return match_ids(self.id, ids), []
        if len(self.table) != rows:
            raise InputError(
                f"{self.table.name} has {counted(len(self.table), 'row')} and the predictions have "
                f"{rows:,}. Name their id column with --id."
            )
        message = f"The predictions fill {self.table.name} by position, as they share no id."
        return None, [Notice("paired_by_position", message)]

    def classes(self, labels: tuple[str, ...]) -> list[int | None]:
        """The class that each value column is named after. A lone column may have none."""
        keys = [label_key(label) for label in labels]
        names = ClassNames(dict(zip(keys, labels, strict=True)))
        positions = self.value_columns
        if len(positions) == 1:
            key = names.class_of(self.table.header[positions[0]])
            return [None if key is None else keys.index(key)]
        found = {}
        if len(positions) == len(labels):
            with suppress(InputError):
                found = match_named_columns(self.table, positions, names, None)
        if not found or found.keys() != set(keys):
            wanted = f"one column, or one named after each of {listed(labels)}" if labels else "one"
            offered = listed(self.table.header[at] for at in positions)
            raise InputError(
                f"{self.table.name} has the columns {offered} to fill; the recipe gives {wanted}."
            )
        return [keys.index(key) for key in sorted(found, key=found.__getitem__)]


def _named(table: Table) -> list[int]:
    return [at for at, name in enumerate(table.header) if not is_unnamed(name)]


def _id_column(table: Table, id_name: str | None) -> Column | None:
    """The column of that name; or else, of several, the first that is most like an id."""
    if len(table.header) == 1:
        return None
    for name in filter(None, (id_name, "id")):
        if (at := table.find(name)) is not None:
            return Column(table, at)
    named = _named(table)
    likest = max(
        named if len(named) > 1 else range(len(table.header)),
        key=lambda at: (table.preview(at).like_keys, looks_like_id(table.header[at]), -at),
    )
    return Column(table, likest)
