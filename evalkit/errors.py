"""The error that users can mend, and the wording that messages share."""

from collections.abc import Callable, Iterable, Sequence

from evalkit.flags import as_keywords


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the way out."""

    def __init__(
        self, message: str = "", ways_out: Iterable[Sequence[str]] = (), doubt: str | None = None
    ) -> None:
        super().__init__(message)
        self._ways_out = list(ways_out)
        """Each is some arguments that would settle the matter, if added to the command."""
        self.doubt = doubt
        """The code that `accept` takes, if the input could mean two things."""

    @property
    def cause(self) -> str:
        """The message without the ways out of a doubt, which a terminal shows as commands."""
        return super().__str__()

    def __str__(self) -> str:
        if not self.doubt:
            return self.cause
        return f"{self.cause} Pass {', or '.join(map(as_keywords, self._ways_out))}."


def quoted(text: object, longest: int = 60) -> str:
    """A user's text inside a message: on one line, shortened, control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= longest else text[:longest] + "...")


def listed(names: Iterable[object], most: int = 8, show: Callable[[object], str] = quoted) -> str:
    """The first few names, quoted unless `show` says otherwise, and a count of the rest."""
    names = list(names)
    shown = ", ".join(map(show, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    """'1 row', '2,000 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean ...?' for a near miss, or nothing."""
    from difflib import get_close_matches

    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spellings, n=1)
    return f" Did you mean {quoted(spellings[close[0]])}?" if close else ""


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Refuse at once, with the way to install it, if an optional part is missing."""
    from importlib.util import find_spec

    if not all(map(find_spec, modules)):
        raise InputError(
            f"{purpose} needs the extra '{extra}'. In evalkit's checkout, run: "
            f"pip install '.[{extra}]'"
        )
