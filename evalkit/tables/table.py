"""What every kind of table offers: a header, a look at the first rows, and columns on demand."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalkit import limits
from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.options import FileFormat, Names, each, split_names
from evalkit.predictions import Array
from evalkit.tables.arrow import take, to_numpy_view
from evalkit.tables.names import is_unnamed, name_key, tidy
from evalkit.tables.numbers import (
    MISSING_WORDS,
    Numbers,
    needed_marks,
    parse_numbers,
    rough_numbers,
)
from evalkit.tables.preview import Form, Preview

SAMPLE_ROWS = 200
SMALL_ROWS = 200_000

_ROWS_PER_TEXT = 10
"""With fewer rows for each different cell, a pass over the file is quicker than a list of them."""
_FORMS: tuple[Form, ...] = ("number", "coded", "text")


class EmptyTable(InputError):
    """An error for a file, but harmless among shards."""

    header: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Strings:
    """Text cells: Arrow strings, and each row's position in them unless there is one a row."""

    values: Any
    codes: Array | None = None

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def spread(self, per_value: Array) -> Array:
        return per_value if self.codes is None else per_value[self.codes]

    def at(self, rows: Array) -> Any:
        """The cells of some rows, as Arrow strings."""
        found = take(self.values, rows if self.codes is None else self.codes[rows])
        return found.cast(pa.large_string())


class GivenModel(NamedTuple):
    """A model whose columns an argument gave, so that they need no search."""

    name: str
    positions: Sequence[int]
    positional: bool
    """Whether only the columns' order says which class each is of."""


class ListColumn(NamedTuple):
    """A column of lists of scores, which has been spread over a column for each value."""

    name: str
    positions: Sequence[int]
    shares: bool
    """Whether each list sums to 1."""


class Table(ABC):
    keeps_empty_rows = False
    """Set before the first fetch where cells are lists, which may well be empty."""

    semicolons = False
    """Whether semicolons separate the cells, as they do where a point groups thousands."""

    positional = False
    """Whether the header is made up, as an array's is, so that only the columns' order counts."""

    omits_gaps = False
    """Whether a row may leave out a missing cell, as in JSON, so that a shard may lack a column."""

    fixed_roles: Mapping[str, int] = {}
    """The columns whose role the format itself settles, such as a TREC run's query and item."""

    given_models: Sequence[GivenModel] = ()

    lists: Sequence[ListColumn] = ()

    class_names: Sequence[str] = ()
    """The classes in the order of a list's values, if the file saves them."""

    reshaped = False
    """Whether the columns were made from other rows and columns, so that no option names them."""

    absent_from_model: Mapping[str, Sequence[str]] = {}
    """For some of the models stacked in the rows, the columns that hold nothing of theirs."""

    def __init__(self, name: str, header: Sequence[str], layout: FileFormat) -> None:
        self.name, self.layout = name, layout
        refuse_too_wide(name, len(header))
        if layout.decimal not in (None, ".", ","):
            raise InputError(f"{Flag('--decimal')} takes '.' or ',', not {quoted(layout.decimal)}.")
        self.rename(header)
        self._fetched: dict[tuple[int, Form], Array | Strings] = {}
        self._previews: dict[int, Preview] = {}
        self._numbers: dict[int, Numbers] = {}

    def rename(self, header: Sequence[str]) -> None:
        self.header = [tidy(cell) for cell in header]
        self._positions: dict[str, list[int]] = {}
        for position, cell in enumerate(self.header):
            self._positions.setdefault(name_key(cell), []).append(position)

    def also_call(self, position: int, name: str) -> None:
        """Let a column be found by another name, unless some column has that one."""
        self._positions.setdefault(name_key(name), [position])

    @abstractmethod
    def first_cells(self, position: int) -> list[str]:
        """A column's first cells, as text."""

    @abstractmethod
    def read(self, forms: Mapping[int, Form]) -> dict[int, Any]:
        """Columns as chunked Arrow arrays: float64, dictionary or string. Empty rows are gone."""

    @abstractmethod
    def locate(self, row: int) -> str:
        """Where a row is, for a message: 'oof.csv, line 12'."""

    def locate_cell(self, row: int, position: int) -> str:
        return f"{self.locate(row)}, column {quoted(self.header[position])}"

    def index_of(self, rows: Array | None) -> Any:
        """A DataFrame's index at these rows, so that results line up with it; else None."""
        return None

    def own_values(self, position: int, rows: Array | None) -> Any:
        """A DataFrame's column in its own type; else None."""
        return None

    def matrix(self, position: int) -> Array | None:
        """A column whose cells are stored as equally long lists of floats; else None."""
        return None

    def is_partition(self, position: int) -> bool:
        """Whether a column stands for the key=value folders of a directory."""
        return False

    def may_mention(self, words: Sequence[str]) -> bool:
        """False if a quick look shows that no cell has one of these words, in any letter case."""
        return True

    @property
    def small(self) -> bool:
        """Whether one more column is known to cost little, so that ids are worth checking."""
        return bool(self._fetched) and len(self) <= SMALL_ROWS

    def __len__(self) -> int:
        if not self._fetched:
            self.fetch({0: "text"})
        return len(next(iter(self._fetched.values())))

    def fetch(self, forms: Mapping[int, Form]) -> None:
        """Read the columns that are not here yet, in one pass."""
        wanted = {at: form for at, form in forms.items() if (at, form) not in self._fetched}
        if not wanted:
            return
        # A value given to --na is matched as text, before it can become a number.
        arrays = self.read(
            {at: "text" if f == "number" and self.na_words(at) else f for at, f in wanted.items()}
        )
        for at, form in wanted.items():
            if not len(arrays[at]):
                raise EmptyTable(f"{self.name} is empty: it has a header but no rows.")
            self._fetched[at, form] = _unpack(arrays.pop(at))
        if not self.small:
            pa.default_memory_pool().release_unused()

    def prefetch(self, forms: Mapping[int, Form]) -> None:
        """Fetch the columns that are not yet here in any form."""
        here = {at for at, _ in self._fetched}
        self.fetch({at: form for at, form in forms.items() if at not in here})

    def fetch_together(self, positions: Sequence[int]) -> None:
        """Have these columns at hand as text, which serves any later need without another pass."""
        self.prefetch(dict.fromkeys(positions, "text"))

    def fetched_numbers(self, position: int) -> Array | None:
        """A column that was fetched as numbers, and had nothing else."""
        cells = self._fetched.get((position, "number"))
        return cells if isinstance(cells, np.ndarray) else None

    def fetched_texts(self) -> list[str] | None:
        """The different cells of the columns that are not all numbers, if they are here and few."""
        others = (at for at in range(len(self.header)) if self.fetched_numbers(at) is None)
        coded = [self._fetched.get((at, "coded")) for at in others]
        values = [cells.values for cells in coded if isinstance(cells, Strings)]
        if len(values) < len(coded) or sum(map(len, values)) > len(self) // _ROWS_PER_TEXT:
            return None
        return [text or "" for column in values for text in column.to_pylist()]

    def cells_at(self, position: int, rows: Array) -> list[str]:
        """The cells of a few rows, as text."""
        return self.strings(position).at(rows).to_pylist()

    def cells(self, position: int, form: Form) -> Any:
        if (position, form) not in self._fetched:
            self.fetch({position: form})
        return self._fetched[position, form]

    def strings(self, position: int) -> Strings:
        """A column as text, from whichever form of it is here already."""
        here = (self._fetched.get((position, form)) for form in _FORMS)
        found = next((cells for cells in here if isinstance(cells, Strings)), None)
        return found or self.cells(position, "text")

    def numbers(self, position: int) -> Numbers:
        """Parse a column as numbers, reusing a copy already fetched."""
        if position not in self._numbers:
            here = [form for form in _FORMS if (position, form) in self._fetched]
            cells = self.cells(position, here[0] if here else self.preview(position).form)
            if isinstance(cells, Strings):
                words = self.na_words(position)
                parsed = parse_numbers(cells.values, words, self.layout.decimal, self.decimal)
                self._numbers[position] = replace(parsed, codes=cells.codes)
            else:
                self._numbers[position] = Numbers(cells, np.zeros(len(cells), bool))
        return self._numbers[position]

    def preview(self, position: int) -> Preview:
        if position not in self._previews:
            self._previews[position] = self._preview(position)
        return self._previews[position]

    def _preview(self, position: int) -> Preview:
        cells = list(map(str.strip, self.first_cells(position)))
        skipped = self.na_words(position)
        present = [c for c in cells if c.casefold() not in MISSING_WORDS and c not in skipped]
        values = rough_numbers(present, self.decimal)
        return Preview(list(map(values.get, cells)), len(present), len(values), cells.copy)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that the user gave, or the only one that some cells need."""
        if self.layout.decimal:
            return self.layout.decimal
        return marks.pop() if len(marks := self.marks_needed()) == 1 else None

    def marks_needed(self) -> set[str]:
        """The decimal marks that some cell needs. This looks at the first rows alone."""
        columns = range(min(len(self.header), 50))
        return needed_marks(cell.strip() for at in columns for cell in {*self.first_cells(at)})

    def na_words(self, position: int) -> list[str]:
        """What --na marks as missing in a column."""
        words = []
        for given in map(str, each(self.layout.na)):
            column, equals, word = given.partition("=")
            if not equals or name_key(column) not in self._positions:
                words.append(given.strip())
            elif position in self._positions[name_key(column)]:
                words.append(word.strip())
        return words

    def find(self, name: str, as_typed: bool = True) -> int | None:
        """A column's position. Among near twins, a name that the user typed exactly wins."""
        positions = self._positions.get(name_key(name), [])
        if len(positions) > 1 and as_typed:
            positions = [at for at in positions if self.header[at] == tidy(name)] or positions
        if len(positions) > 1:
            raise self._repeated(positions)
        return positions[0] if positions else None

    def select(self, given: Names, flag: str, spared: Iterable[int] = ()) -> list[int]:
        """The columns that names and globs pick. A glob passes over the `spared` ones."""
        passed_over, chosen = set(spared), []
        for value in map(str, each(given)):
            for name in [value] if self.find(value) is not None else split_names(value):
                position = self.find(name)
                matches = self._glob(name, passed_over) if position is None else [position]
                if not matches:
                    raise self.lacks(name, f"for {Flag(flag)}")
                chosen += matches
        return list(dict.fromkeys(chosen))

    def _glob(self, pattern: str, passed_over: set[int]) -> list[int]:
        return [
            at
            for at, name in enumerate(self.header)
            if at not in passed_over
            and not is_unnamed(name)
            and fnmatchcase(name_key(name), name_key(pattern))
        ]

    def inner_names(self) -> list[str]:
        """The values inside the first row's objects, which become columns if they are named."""
        return []

    def lacks(
        self, name: str, purpose: str, way_out: str = "", never: Collection[str] = ()
    ) -> InputError:
        """The error for a missing column. It suggests a near name, but none of those in `never`."""
        names = [cell for cell in self.header if cell]
        inner = self.inner_names()
        meant = [path for path in inner if name_key(path).endswith(f".{name_key(name)}")]
        near = suggestion(name, (other for other in (*names, *inner) if other not in never))
        if meant:
            near = f" Did you mean {quoted(meant[0])}?"
        if len(self.header) == 1:
            way_out += f" If it should have more columns, name the separator with {Flag('--sep')}."
        elif None not in rough_numbers(names, self.decimal).values():
            way_out += " If the first line is data, add a header above it."
        return InputError(
            f"{self.name} has no column {quoted(name)} {purpose}.{near} "
            f"It has {listed(names, 12)}. {way_out.strip()}".strip()
        )

    def refuse_twin(self, position: int) -> None:
        """A repeated name is harmless until one of the columns that bear it is used."""
        name = self.header[position]
        twins = [at for at in self._positions[name_key(name)] if self.header[at] == name]
        if name and len(twins) > 1:
            raise self._repeated(twins)

    def _repeated(self, positions: Sequence[int]) -> InputError:
        first, second = positions[:2]
        return InputError(
            f"{self.name}: the header repeats the name {quoted(self.header[second])}, in columns "
            f"{first + 1} and {second + 1}. Rename or remove one."
        )


def refuse_too_wide(name: str, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {limits.COLUMNS:,}.")


def _unpack(array: Any) -> Array | Strings:
    if pa.types.is_floating(array.type):
        return to_numpy_view(array)
    if pa.types.is_dictionary(array.type):
        array = array.unify_dictionaries() if array.num_chunks > 1 else array
        indices = pa.chunked_array([chunk.indices for chunk in array.chunks])
        return Strings(array.chunk(0).dictionary, to_numpy_view(indices))
    return Strings(array.combine_chunks())
