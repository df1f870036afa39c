"""The error that users can mend, and the wording that messages share."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the way out."""

    def __init__(self, message: str = "", ways_out: Iterable[Sequence[str]] = ()) -> None:
        super().__init__(message)
        self._ways_out = list(ways_out)
        """Each is some arguments that would settle the matter, if added to the command."""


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


def as_known(word: str, known: Collection[str]) -> str:
    """The one known name that a word spells, whatever its case and dashes, or else the word."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_\-]", "_", name.strip().casefold())

    alike = [] if word in known else [name for name in known if plain(name) == plain(word)]
    return alike[0] if len(alike) == 1 else word


def model_named(word: str, models: Collection[str], flag: str) -> str:
    """The model that a flag names."""
    if (name := as_known(word, models)) not in models:
        raise InputError(
            f"{flag} names {quoted(word)}, which is not a model.{suggestion(word, models)} "
            f"The models are {listed(models)}."
        )
    return name


def by_model(amounts: Mapping[str, float], models: Collection[str], flag: str) -> dict[str, float]:
    """A flag's numbers, each under its model's own name."""
    found: dict[str, float] = {}
    for word, amount in amounts.items():
        if (name := model_named(word, models, flag)) in found:
            raise InputError(f"{flag} names the model {quoted(name)} twice.")
        found[name] = amount
    return found


def one_of(word: str, known: Collection[str], flag: str) -> str:
    """The choice that a word spells."""
    if (name := as_known(word, known)) in known:
        return name
    raise InputError(
        f"{flag} cannot be {quoted(word)}.{suggestion(word, known)} "
        f"Choose from: {', '.join(known)}."
    )
