"""One spelling for each id, slice or group, whichever program or format wrote it.

Only spellings that a change of format brings about are made one. `007` is not `7`, and `1.10` is
not `1.1`, because those are often codes.
"""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from evalkit.tables.arrow import has_any_byte, has_length, matches, pc, replaced, take, text_column

_INSTANT = r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(?:UTC|(Z|[+-]\d\d(?::?\d\d)?))?"
_PLAIN_INSTANT = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
# R writes 100000 as 1e+05, and programs differ in how small a number gets an exponent.
_SCIENTIFIC = r"-?(?:[1-9](?:\.\d{1,16})?(?:e\+\d\d|[eE]-\d\d?)|0\.0000\d{0,16}[1-9])"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d|-?\d+ days) \+?00:00:00$"


def as_keys(text: Any, decimal: str | None) -> Any:
    """Arrow strings, already trimmed, in their one spelling. Plain ids come back as they are."""
    mark = decimal or "."
    if has_any_byte(text, mark.encode()):
        text = pc.replace_substring_regex(text, rf"^(0|-?[1-9]\d*)[{mark}]0+$", r"\1")
    if not has_any_byte(text, b".:+-"):
        return text
    odd = matches(text, f"{_INSTANT}|{_SCIENTIFIC}")
    if odd.any() and (odd := odd & ~matches(text, _PLAIN_INSTANT)).any():
        coded = take(text, odd).dictionary_encode()
        spelt = text_column([*map(_respelt, coded.dictionary.to_pylist())]).chunk(0)
        text = replaced(text, odd, spelt.take(coded.indices))
    return pc.replace_substring_regex(text, _MIDNIGHT, r"\1") if has_any_byte(text, b":") else text


def as_group_keys(text: Any, decimal: str | None) -> Any:
    """As `as_keys`, with true and TRUE as True. Ids may be words, and keep their case."""
    may_have_flags = has_any_byte(text, b"eE") and has_length(text, len("true"), len("false"))
    if may_have_flags and (flags := matches(text, "true|TRUE|false|FALSE")).any():
        text = replaced(text, flags, pc.utf8_capitalize(take(text, flags)))
    return as_keys(text, decimal)


def _respelt(cell: str) -> str:
    if not (instant := re.fullmatch(_INSTANT, cell)):
        number = Decimal(cell)
        return str(int(number)) if number == int(number) else repr(float(number))
    clock, fraction, zone = instant.groups("")
    try:
        # A time without a zone counts as UTC, which is how Spark's Parquet files hold an instant.
        moment = datetime.fromisoformat(clock + (zone or "Z")).astimezone(UTC)
    except (ValueError, OverflowError):
        return cell
    return f"{moment.replace(tzinfo=None)}{fraction.rstrip('0').rstrip('.')}"
