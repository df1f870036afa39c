"""How far a metric's largest slice lies from its smallest."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from evalkit.errors import InputError, quoted
from evalkit.flags import Flag
from evalkit.results import Row, Slice, slicing_of
from evalkit.sections import Gap, GapAndRatio
from evalkit.stats.scopes import Scope


class MeasuredGap(NamedTuple):
    entry: Gap
    ends: list[tuple[float, Slice]]
    """The smallest value and the largest, each with its slice."""

    @property
    def with_ratio(self) -> GapAndRatio:
        """A ratio means nothing if a value is negative, or if all are 0."""
        low, high = (value for value, _ in self.ends) if self.ends else (0, 0)
        return GapAndRatio(*self.entry, low / high if low >= 0 and high > 0 else None)


def measure_gaps(rows: Sequence[Row], scope: Scope, rule: str) -> Iterator[MeasuredGap]:
    """A gap for each model and slicing. The rows are of one metric, and in the scope."""
    fixed, slicings = scope.of_slices, dict[tuple[str, str], list[Row]]()
    where = " and ".join(f"{name}={value}" for name, value in fixed.items())
    for row in rows:
        if row.slice and row.slice.keys() - fixed.keys():
            by = ",".join(slicing_of(row.slice)) + f" where {where}" * bool(where)
            slicings.setdefault((row.model, by), []).append(row)
    if not slicings:
        raise InputError(
            f"The rule {quoted(rule, 200)} has no slices to compare. It needs {Flag('--by')}, "
            "with a column that the rule's conditions leave free."
        )
    for (model, by), slices in slicings.items():
        defined = [(row.value, row.slice) for row in slices if row.value is not None]
        ends = [pick(defined, key=itemgetter(0)) for pick in (min, max) if len(defined) > 1]
        gap = ends[1][0] - ends[0][0] if ends else None
        yield MeasuredGap(Gap(model, slices[0].metric, by, gap), ends)
