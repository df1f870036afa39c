"""How numbers, marks and small charts are written."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from evalkit.findings import Findings, Gate, Row
from evalkit.report.document import Cell, Tone

ARROWS = {"higher": "↑", "lower": "↓"}
MARKS: dict[Tone, str] = {"best": "*", "tied": "=", "worst": "!"}
_EIGHTHS = " ▏▎▍▌▋▊▉█"
_MOST_FAILURES = 5

Entry = TypeVar("Entry")

_digits: ContextVar[int | None] = ContextVar("digits", default=None)


@contextmanager
def showing_digits(digits: int | None) -> Iterator[None]:
    """Within this, every table and figure has so many decimals. None leaves each its own."""
    token = _digits.set(digits)
    try:
        yield
    finally:
        _digits.reset(token)


def decimals(usual: int) -> int:
    return usual if (asked := _digits.get()) is None else asked


def number(value: float | None, sign: str = "") -> str:
    """The decimals asked for. Else four, or as many digits for very small and large values."""
    if value is None:
        return "undefined"
    size = abs(value)
    if (asked := _digits.get()) is not None:
        return f"{value:{sign},.{asked}{'f' if size < 1e12 else 'e'}}"
    if 0 < size < 5e-5 or size >= 1e12:
        return f"{value:{sign}.2e}"
    if size >= 1000:
        return f"{value:{sign},.{0 if value % 1 == 0 else 1}f}"
    return f"{value:{sign}.4f}" if size == 0 or size >= 1e-3 else f"{value:{sign}.5f}"


def count(value: float) -> str:
    return f"{value:,.0f}" if value % 1 == 0 and abs(value) < 1e12 else f"{value:,.6g}"


def value_of(metric: str, value: float | None) -> str:
    return (
        count(value) if value is not None and metric in ("tp", "fp", "fn", "tn") else number(value)
    )


def span(low: float | None, high: float | None, sign: str = "") -> str:
    """An end near 0 is written out like the other, as long as a digit of it shows."""
    if low is None:
        return ""
    wide = _digits.get() is None and max(abs(low), abs(high or 0)) >= 1e-3
    return " to ".join(
        f"{end:{sign}.5f}" if wide and end and 1e-5 <= abs(end) < 1e-3 else number(end, sign)
        for end in (low, high)
    )


def spreads(row: Row) -> dict[str, str]:
    """The standard deviations that a value has, over groups and over runs, by their headings."""
    found = {"sd": row.per, "sd of runs": row.runs}
    return {name: number(own.sd) for name, own in found.items() if own and own.sd is not None}


def p_value(value: float) -> str:
    places = max(decimals(3), 1)
    least = 10.0**-places
    return f"<{least:.{places}f}" if value < least else f"{value:.{places}f}"


def remarks(*parts: tuple[str, str]) -> str:
    """Join named figures, leaving out the empty ones: 'sd 0.02, 95% interval 0.8 to 0.9'."""
    return ", ".join(f"{name} {text}".lstrip() for name, text in parts if text)


def interval_name(result: Findings) -> str:
    return f"{100 * (result.level or 0):g}% interval"


def numeric(text: str, tone: Tone = "plain") -> Cell:
    return Cell(text, "faint" if text == "undefined" else tone, number=True)


def with_arrow(metric: str, directions: Mapping[str, str]) -> str:
    return f"{metric} {ARROWS.get(directions[metric], '')}".rstrip()


def arrow_legend(directions: Collection[str]) -> list[str]:
    return [f"{arrow} {way} is better" for way, arrow in ARROWS.items() if way in directions]


def class_noun(result: Findings) -> str:
    return "label" if result.task == "multilabel" else "class"


def extreme(values: Iterable[float | None], direction: str, best: bool = True) -> float | None:
    """The best or worst of the defined values, if they differ."""
    defined = {value for value in values if value is not None}
    pick = max if (direction == "higher") == best else min
    return pick(defined) if len(defined) > 1 and direction in ARROWS else None


def best_first(
    entries: Iterable[Entry],
    value: Callable[[Entry], float | None],
    direction: str,
    reverse: bool = False,
) -> list[Entry]:
    """Undefined values come last, in either order. With no direction the others stay in place."""
    sign = (-1 if (direction == "higher") != reverse else 1) * (direction in ARROWS)
    return sorted(entries, key=lambda entry: (value(entry) is None, sign * (value(entry) or 0)))


def marked(metric: str, value: float | None, target: float | None, tone: Tone = "best") -> Cell:
    return numeric(
        value_of(metric, value), tone if value is not None and value == target else "plain"
    )


def bar(share: float | None, width: int = 12) -> Cell:
    """A share from 0 to 1, to an eighth of a character."""
    length = min(max(share or 0, 0), 1)
    whole, part = divmod(round(length * width * 8), 8)
    return Cell(("█" * whole + _EIGHTHS[part]).rstrip(), "chart", shape=(length,))


def signed_bar(value: float, low: float, high: float, width: int = 12) -> Cell:
    """A bar from zero, on an axis from `low`, which is negative, to `high`."""
    unit = width / (high - low)
    left, length = max(1, round(-low * unit)), abs(value) * unit
    # A bar to the left has whole blocks only, as no character fills by eighths from the right.
    before = "█" * round(length) if value < 0 else ""
    after = bar(length / width, width).text if value > 0 else ""
    ends = sorted((end - low) / (high - low) for end in (0, value))
    return Cell(f"{before:>{left}}│{after}", "chart", shape=tuple(ends))


def forest(low: float, middle: float, high: float, reach: float, half: int = 6) -> Cell:
    """An interval on an axis from -reach to reach, with a line at zero."""
    shape = tuple((1 + x / (reach or 1)) / 2 for x in (low, middle, high))
    left, centre, right = (round(2 * half * share) for share in shape)
    if centre == half and not low <= 0 <= high:
        centre += 1 if middle > 0 else -1  # A dot on the line would read as no change.
    marks = ["─" if left <= at <= right else " " for at in range(2 * half + 1)]
    marks[half] = "┼" if low <= 0 <= high else "│"
    marks[centre] = "●"
    return Cell("".join(marks), "chart", shape=shape)


def first_failures(gate: Gate, most: int = _MOST_FAILURES) -> list[str]:
    rest = len(gate.failures) - most
    return [*gate.failures[:most], *([f"and {rest:,} more"] if rest > 0 else [])]
