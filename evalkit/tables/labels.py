"""When two spellings are one label."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from decimal import Decimal

from evalkit.schema import Key
from evalkit.tables.names import tidy

ZERO, ONE = Decimal(0), Decimal(1)
EVIDENT_PAIRS: tuple[tuple[Key, Key], ...] = ((ZERO, ONE), (Decimal(-1), ONE), ("no", "yes"))
"""In each pair the second class is the positive one."""
BINARY_WITH_TIES = {ZERO, Decimal("0.5"), ONE}

_WORDS: dict[str, Key] = {"true": ONE, "false": ZERO, "yes": "yes", "no": "no"}
# An exponent needs a point or a sign with it, so that a code like 12E3 stays text.
_NUMBER = re.compile(
    r"[+-]?([0-9]+|[0-9]*\.[0-9]+([eE][+-]?[0-9]{1,3})?|[0-9]+(\.|[eE][+-][0-9]{1,3}))"
)


def label_key(label: object, decimal: str | None = None) -> Key:
    text = tidy(str(label))
    number = text.replace(",", ".") if decimal == "," else text
    number = number.replace("\N{MINUS SIGN}", "-")
    if len(text) < 400 and _NUMBER.fullmatch(number):
        return Decimal(number)
    return _WORDS.get(text.casefold(), text)


def look_alike_key(name: str) -> str:
    """What names share that differ only in case, width, spacing or a final point."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(plain.removesuffix(".").split()) or name


def _by_look(names: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(look_alike_key(name), []).append(name)
    return found


def look_alikes(names: Iterable[str]) -> list[list[str]]:
    return [alike for alike in _by_look(names).values() if len(alike) > 1]


def distinct_code_spellings(texts: Iterable[str]) -> list[str]:
    """The spellings of a label that may be different codes: 01 and 1, but not 1.0 or True."""
    texts = sorted(texts, key=lambda text: (len(text), text))
    digits = (text for text in texts[::-1] if re.fullmatch(r"[0-9][0-9.,]*", text))
    codes = {re.sub(r"[.,]0*$", "", text): text for text in digits}
    return [*codes.values()][::-1] or texts[:1]


def class_finder(classes: Collection[Key], decimal: str | None = None) -> Callable[[str], Key]:
    """Finds a text's class: the one so spelt, or of that value, or the only one of its look."""
    by_look = _by_look(key for key in classes if isinstance(key, str))

    def find(text: str) -> Key:
        key = text if text in classes else label_key(text, decimal)
        if key in classes or not isinstance(key, str):
            return key
        alike = by_look.get(look_alike_key(key), ())
        return alike[0] if len(alike) == 1 else key

    return find


def evident_pair(keys: Iterable[Key]) -> tuple[Key, Key] | None:
    """The negative and the positive class, if these labels leave no doubt of them."""
    present = set(keys)
    named = {without_position(key): key for key in present}
    if sorted(str(key)[:2] for key in present) == ["1:", "2:"]:
        return next(((named[a], named[b]) for a, b in EVIDENT_PAIRS if {*named} == {a, b}), None)
    return next((pair for pair in EVIDENT_PAIRS if present <= {*pair}), None)


def without_position(key: Key) -> Key:
    """Weka puts a class's position before its name, as in 2:yes and 2:'red ash'."""
    found = re.fullmatch(r"[1-9][0-9]*:(?:'(.+)'|(.+))", str(key))
    return label_key(found[1] or found[2]) if found else key


def in_order(keys: Iterable[Key]) -> list[Key]:
    """Numbers by value, then text."""
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def name_order(name: str) -> tuple[bool, bool, Decimal | list[Key], str]:
    """The sort key of slices: numbers by value, then text (era2 before era10), then no name."""
    key = label_key(name)
    if not isinstance(key, str):
        return False, False, key, name
    pieces = enumerate(re.split("([0-9]+)", key))
    return not name, True, [Decimal(piece) if at % 2 else piece for at, piece in pieces], name


def all_numbers(keys: Iterable[Key]) -> bool:
    return all(isinstance(key, Decimal) for key in keys)


def all_whole(keys: Iterable[Key]) -> bool:
    return all(isinstance(key, Decimal) and key == key.to_integral_value() for key in keys)
