"""Cells that hold lists: ranked items, or a row's labels."""

from typing import Any

import numpy as np

from evalkit.predictions import Array
from evalkit.tables.arrow import any_of, has_any_byte, matches, pc, replaced, take, to_numpy
from evalkit.tables.formats.typed import SPACE_IN_ITEM

_PRINTED = r"(?s)\[.*\]|\{.*\}|\((.*,.*)?\)|set\(\)|"
"""This is how pandas saves a list, an array, a set or a tuple."""
_SINGLE_QUOTED = r"'((?:[^'\\]|\\.)*)'"
_DOUBLE_QUOTED = _SINGLE_QUOTED.replace("'", '"')
_SURELY_PRINTED = rf"\[({_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|[\d\s,.-])*\]"


def split_items(text: Any, na_words: list[str]) -> tuple[Array, Any]:
    """The row of each item, and the items themselves as Arrow strings."""
    if na_words:
        text = pc.replace_substring_regex(text, f"^(?:{any_of(na_words)})$", "")
    if matches(text, _PRINTED).all():
        text = _from_printed(text)
    else:
        # Shards in several formats may have printed lists beside plain ones.
        if (printed := matches(text, _SURELY_PRINTED)).any():
            text = replaced(text, printed, _from_printed(take(text, printed)))
        for gap in (", ", "\N{NO-BREAK SPACE}", "\N{IDEOGRAPHIC SPACE}"):
            text = pc.replace_substring(text, gap, " ")
        text = _parted_at_commas(text)
    lists = pc.ascii_split_whitespace(text)
    items = pc.list_flatten(lists)
    kept = to_numpy(pc.binary_length(items)) > 0
    # A list of one number may have passed through a column of floats.
    items = pc.replace_substring_regex(take(items, kept), r"^([0-9]+)\.0?$", r"\1")
    return to_numpy(pc.list_parent_indices(lists))[kept].astype(np.int64), items


def _parted_at_commas(text: Any) -> Any:
    """Commas part a cell that has no space, unless other cells show it to be one item."""
    if not has_any_byte(text, b","):
        return text
    spaced = to_numpy(pc.match_substring_regex(text, r"\s"))
    items = pc.list_flatten(pc.ascii_split_whitespace(take(text, spaced)))
    parted = ~spaced & ~to_numpy(pc.is_in(text, items))
    return replaced(text, parted, pc.replace_substring(take(text, parted), ",", " "))


def _from_printed(text: Any) -> Any:
    """Rewrite printed lists with spaces between the items. A quoted item stays whole."""
    for pattern, replacement in (
        (r"(?s)^set\(\)$|^.\s*|.$", ""),
        (rf"np\.\w+\(({_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|[^)]*)\)", r"\1"),
        (rf"[\s,]*(?:{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|([^\s,]+))[\s,]*", "\\1\\2\\3\t"),
        (" ", SPACE_IN_ITEM),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text
