"""Options inside messages: a flag on the command line, and a keyword for callers in Python."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

_CALLERS_ARGUMENTS: ContextVar[Mapping[str, Any] | None] = ContextVar("arguments", default=None)


class Flag(NamedTuple):
    """An option that a message names, spelt as the caller would write it."""

    name: str
    """Such as --y-pred."""
    value: object = None
    """As it is typed in a shell, with any quotes."""

    def __str__(self) -> str:
        arguments = _CALLERS_ARGUMENTS.get() or {}
        keyword = self.keyword
        if keyword == "metric" and keyword not in arguments:
            keyword = "metrics"
        if keyword not in arguments:
            return self.name if self.value is None else f"{self.name} {self.value}"
        if isinstance(arguments[keyword], bool):
            return f"{keyword}=True"
        typed = "" if self.value is None else str(self.value)
        is_literal = typed[:1] in "'\"" or typed.lstrip("-").replace(".", "", 1).isdecimal()
        return f"{keyword}={typed if is_literal else repr(typed)}"

    @property
    def keyword(self) -> str:
        return self.name.removeprefix("--").replace("-", "_")


@contextmanager
def with_python_names(arguments: Mapping[str, Any]) -> Iterator[None]:
    """Within this, a Flag for one of a function's arguments is spelt as that keyword."""
    token = _CALLERS_ARGUMENTS.set({**(_CALLERS_ARGUMENTS.get() or {}), **arguments})
    try:
        yield
    finally:
        _CALLERS_ARGUMENTS.reset(token)


def as_keywords(words: Sequence[str]) -> str:
    """The arguments --na -9 --drop-missing become na='-9' and drop_missing=True."""
    keywords = []
    for word, following in zip(words, [*words[1:], "--"], strict=True):
        if word.startswith("--"):
            value = True if following.startswith("--") else following
            keywords.append(f"{Flag(word).keyword}={value!r}")
    return " and ".join(keywords)
