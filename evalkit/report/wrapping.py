"""Fit text and tables to a width in terminal cells. A number is never broken."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from evalkit.report.document import harmless

# A metric's name and the arrow after it count as one word, so that no line parts them.
_WORD = re.compile(r"[^ ]+(?: [↑↓^v](?![^ ]))?")
_NUMBER = r"[-+<]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?%?"
# A longer run of digits is some kind of id.
_LONGEST_NUMBER = 25
_PIECE = re.compile(rf"{_NUMBER}[),.;:]*|[A-Za-z]+[_=/.,:-]?|.")

# ASCII, and the symbols that reports draw with.
_ONE_CELL_EACH = re.compile("[ -~↑↓…·─│┼●█-▏]*")

TextColumn = TypeVar("TextColumn")


def cell_len(text: str) -> int:
    """The width in a terminal. Rich knows it for all of Unicode, but is slow to load its tables."""
    if _ONE_CELL_EACH.fullmatch(text):
        return len(text)
    from rich import cells

    return cells.cell_len(text)


def clipped(text: str, most: int = 24) -> str:
    """Users' text, at most this wide. Its middle goes, as names often differ at one end."""
    text = harmless(text)
    if cell_len(text) <= most:
        return text
    head, tail = text[: most // 2], text[-(most // 2 - 1) :]
    while cell_len(head + tail) >= most:
        head, tail = head[:-1], tail[1:]
    return f"{head}…{tail}"


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def wrapped(text: str, width: int, indent: str = "", hanging: str | None = None) -> list[str]:
    """`hanging` starts each line after the first. Only a number can run over the width."""
    if cell_len(indent + text) <= width:
        return [indent + text]
    hanging = indent if hanging is None else hanging
    lines, empty = [indent], True
    for word in words(text):
        for at, piece in enumerate(_pieces(word, width - len(hanging))):
            joined = lines[-1] + ("" if empty or at else " ") + piece
            if empty or cell_len(joined) <= width:
                lines[-1], empty = joined, False
            else:
                lines.append(hanging + piece)
    return [line if cell_len(line) <= width else line.lstrip(" ") for line in lines]


def _pieces(word: str, room: int) -> Iterator[str]:
    """The word whole if a line can hold it; else its runs of letters, and its numbers."""
    if cell_len(word) <= room:
        yield word
        return
    for piece in _PIECE.findall(word):
        is_number = re.match(_NUMBER, piece) and len(piece) <= _LONGEST_NUMBER
        if is_number or cell_len(piece) <= room:
            yield piece
        else:
            yield from piece


def split_to_fit(
    keys: list[TextColumn], others: Iterable[TextColumn], fits: Callable[[list[TextColumn]], bool]
) -> list[list[TextColumn]]:
    """Split a wide table's columns into parts that fit. Each part starts with the keys."""
    parts = [keys.copy()]
    for column in others:
        if len(parts[-1]) > len(keys) and not fits([*parts[-1], column]):
            parts.append(keys.copy())
        parts[-1].append(column)
    return parts
