"""A look at a column's first cells."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

from evalkit.tables.numbers import MISSING_WORDS

FEW_VALUES = 50

Form = Literal["number", "coded", "text"]
"""How a column is fetched. A table may answer 'number' with text, if the cells are not clean."""


class Preview:
    """What a column's first cells suggest, before it is read.

    That only chooses what to fetch, and in which form. What a column holds is for its `Profile` to
    say, because the first rows of a sorted file mislead.
    """

    def __init__(
        self,
        numbers: list[float | None],
        present: int,
        distinct: int,
        spell: Callable[[], list[str]],
    ) -> None:
        """`present` and `distinct` count the cells that are not missing. `spell` gives them all."""
        found = [number for number in numbers if number is not None]
        self.numbers, self._spell = numbers, spell
        self.numeric = bool(found) and 2 * len(found) >= present
        """Mostly numbers, so that one bad cell is an error and not a reason to pass it over."""
        self.few_values = distinct <= FEW_VALUES
        self.whole = all(map(float.is_integer, found))

    @cached_property
    def cells(self) -> list[str]:
        return self._spell()

    @property
    def wordy(self) -> bool:
        return not (self.numeric or all(cell.casefold() in MISSING_WORDS for cell in self.cells))

    @property
    def fractional(self) -> bool:
        return self.numeric and not self.whole

    @property
    def like_keys(self) -> bool:
        """Whether the cells could tell the rows apart, as ids do."""
        return self.whole and len(set(self.cells)) == len(self.cells)

    @property
    def form(self) -> Form:
        return "number" if self.numeric and not (self.whole and self.few_values) else "coded"
