"""A sample submission: the header, and the order of ids, that an output should copy."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evalkit.errors import InputError, counted, listed, quoted
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.options import FileFormat, Names
from evalkit.predictions import Array
from evalkit.reading.ids import Ids, id_names, match_ids
from evalkit.reading.infer.class_columns import ClassNames, match_named_columns
from evalkit.tables.arrow import pc, to_numpy
from evalkit.tables.column import Column
from evalkit.tables.labels import label_key
from evalkit.tables.names import is_called_id, is_unnamed, looks_like_id
from evalkit.tables.opening import open_table
from evalkit.tables.source import Input, source_of
from evalkit.tables.table import Table

_LEAST_SHARE_OF_IDS = 0.8
"""A column of random whole numbers has under two thirds of the ids by chance."""
_FOLDER_OR_ENDING = r"^.*[/\\]|\.[A-Za-z]\w{1,4}$"


@dataclass(frozen=True)
class Submission:
    table: Table
    ids: Ids
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """The positions of columns that are filled by name, and not with the predictions."""

    @classmethod
    def read(cls, given: Input, layout: FileFormat, id: Names | None) -> "Submission":
        source, plain = source_of(given, "--like"), FileFormat(encoding=layout.encoding)
        table = open_table(source, plain, {"id"})
        if len(table.header) == 1 and layout.sep:
            # --sep describes the predictions, and the sample only if it needs one.
            table = open_table(source, replace(plain, sep=layout.sep), {"id"})
        return cls(table, _id_columns(table, id))

    def setting_aside(self, names: Iterable[str]) -> "Submission":
        found = {name: self.table.find(name) for name in names}
        free = self.value_columns
        return replace(self, set_aside={name: at for name, at in found.items() if at in free})

    @property
    def value_columns(self) -> list[int]:
        taken = {*(column.position for column in self.ids), *self.set_aside.values()}
        return [at for at in _named(self.table) if at not in taken]

    def order(
        self, ids: Ids, others: Sequence[Column], rows: int
    ) -> tuple[Array | None, list[Notice]]:
        """For each row of the sample, the row of predictions that fills it.

        With no `ids`, one of the predictions' `others` may hold the sample's under another name.
        """
        if self.ids and ids:
            if len(self.ids) != len(ids):
                raise InputError(
                    f"The id of {self.table.name} is {listed(c.name for c in self.ids)}, and "
                    f"that of the predictions is {listed(c.name for c in ids)}. Name the "
                    f"columns that both have with {Flag('--id')}."
                )
            return match_ids(self.ids, ids), []
        if not self.ids and any(self.table.find(column.name) is not None for column in ids):
            raise InputError(
                f"{self.table.name} has only the id column, {listed(self.table.header)}, and none "
                "to fill. Add a column for the predictions."
            )
        if len(self.table) != rows:
            raise InputError(
                f"{self.table.name} has {counted(len(self.table), 'row')} and the predictions "
                f"have {rows:,}. Name their id column with {Flag('--id')}."
            )
        if joined := self._joined_by_cells(others):
            return joined
        message = f"The predictions fill {self.table.name} by position, as they share no id."
        return None, [Notice("paired_by_position", message)]

    def _joined_by_cells(self, others: Sequence[Column]) -> tuple[Array, list[Notice]] | None:
        """The order of the column that has the sample's ids, if that is not the rows' own."""
        found = [
            (key, column, places)
            for key in self.ids
            for column in others
            if not _is_plain_index(column) and (places := _places_in(key, column)) is not None
        ]
        moved = [each for each in found if (abs(each[2] - np.arange(len(each[2]))) > 0).any()]
        if not moved:
            return None
        key, column, places = moved[0]
        # A rank, or the index of a shuffled frame, also runs through 1, 2, 3 and so on.
        sure = len(self.ids) == 1 and not (_counts_rows(key) and not is_called_id(column.name))
        one_to_one = np.array_equal(np.sort(places), np.arange(len(places)))
        if sure and one_to_one and all(np.array_equal(places, theirs) for *_, theirs in found):
            message = f"Took {quoted(column.name)} for the {quoted(key.name)} of {self.table.name}."
            return places.astype(np.int64), [Notice("inferred_columns", message)]
        raise InputError(
            f"{column.table.name}: the column {quoted(column.name)} has ids of {self.table.name} "
            f"in other rows. If it is the id, call it {quoted(key.name)}. To fill the sample by "
            "position, leave it out.",
            [[flag, column.name] for flag in ("--id", "--ignore") if column.name],
        )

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


def _places_in(key: Column, column: Column) -> Array | None:
    """Each id's row in the column or NaN, if most are there. A file's name may be cut short."""

    def stems(own: Column) -> Any:
        return pc.replace_substring_regex(own.keys, _FOLDER_OR_ENDING, "")

    for spelt in (lambda own: own.keys, stems):
        places = to_numpy(pc.index_in(spelt(key), spelt(column))).astype(float)
        if len(np.unique(places[~np.isnan(places)])) > _LEAST_SHARE_OF_IDS * len(places):
            return places
    return None


def _is_plain_index(column: Column) -> bool:
    """Whether pandas or R numbered the rows as they stand, which says nothing of their ids."""
    return is_unnamed(column.name) and bool((np.diff(column.values()) == 1).all())


def _counts_rows(key: Column) -> bool:
    return not key.has_words and key.values().min() in (0, 1) and key.values().max() <= key.size


def _named(table: Table) -> list[int]:
    return [at for at, name in enumerate(table.header) if not is_unnamed(name)]


def _id_columns(table: Table, id: Names | None) -> Ids:
    """The columns of those names; or else, of several, the first that is most like an id."""
    if len(table.header) == 1:
        return []
    for names in (id_names(table, id), ["id"]):
        found = [at for at in map(table.find, names) if at is not None]
        if found and len(found) == len(names):
            return [Column(table, at) for at in found]
    named = _named(table)
    likest = max(
        named if len(named) > 1 else range(len(table.header)),
        key=lambda at: (table.preview(at).like_keys, looks_like_id(table.header[at]), -at),
    )
    return [Column(table, likest)]
