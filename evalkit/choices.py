"""Find the choice or the model that a user typed, or refuse it with the nearest name."""

import re
from collections.abc import Collection, Mapping

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag


def known_spelling(word: str, known: Collection[str]) -> str:
    """The one known name that a word spells, whatever its case and dashes, or else the word."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_\-]", "_", name.strip().casefold())

    alike = [] if word in known else [name for name in known if plain(name) == plain(word)]
    return alike[0] if len(alike) == 1 else word


def model_named(word: str, models: Collection[str], flag: str) -> str:
    """The model that a flag names."""
    if (name := known_spelling(word, models)) not in models:
        raise InputError(
            f"{Flag(flag)} names {quoted(word)}, which is not a model.{suggestion(word, models)} "
            f"The models are {listed(models)}."
        )
    return name


def keyed_by_model(
    amounts: Mapping[str, float], models: Collection[str], flag: str
) -> dict[str, float]:
    """A flag's numbers, each under its model's own name."""
    found: dict[str, float] = {}
    for word, amount in amounts.items():
        if (name := model_named(word, models, flag)) in found:
            raise InputError(f"{Flag(flag)} names the model {quoted(name)} twice.")
        found[name] = amount
    return found


def one_of(word: str, known: Collection[str], flag: str) -> str:
    """The choice that a word spells."""
    if (name := known_spelling(word, known)) in known:
        return name
    raise InputError(
        f"{Flag(flag)} cannot be {quoted(word)}.{suggestion(word, known)} "
        f"Choose from: {', '.join(known)}."
    )
