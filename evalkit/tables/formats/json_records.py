"""JSON lines, and JSON arrays of records. Keys are columns."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from evalkit.errors import InputError, quoted
from evalkit.options import FileFormat
from evalkit.tables.formats.records import BadRecord, naming_the_file, text_lines
from evalkit.tables.formats.spelt import Row, SpeltTable
from evalkit.tables.names import BOM
from evalkit.tables.source import Content

_GAP = re.compile(rf"[\s{BOM}]*")
_GAP_IN_ARRAY = re.compile(r"\s*,?\s*")


class JsonTable(SpeltTable):
    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        with naming_the_file(content.name):
            super().__init__(content.name, _rows("".join(text_lines(content))), layout)
        if len(self) == 1 and not re.match(r"\s*\[", content.first_text):
            ((_, record),) = _rows("".join(text_lines(content)))
            if any(isinstance(cell, list | dict) for cell in record.values()):
                raise InputError(
                    f"{self.name} is one JSON object, and not a record for each row. Save JSON "
                    "lines or an array of records, as to_json(orient='records') does."
                )


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} comes twice")
    return record


def _rows(text: str) -> Iterator[Row]:
    """The records one at a time, so that each has its line, however they are laid out."""
    # Numbers stay as spelt, so a long id keeps its digits. Python writes a gap as NaN.
    decode = json.JSONDecoder(
        parse_float=str,
        parse_int=str,
        parse_constant=lambda word: None if word == "NaN" else word,
        object_pairs_hook=_record,
    ).raw_decode
    at = _after(_GAP, text, 0)
    if in_array := text.startswith("[", at):
        at = _after(_GAP, text, at + 1)
    line, counted = 1, 0
    while at < len(text) and not (in_array and text[at] == "]"):
        line, counted = line + text.count("\n", counted, at), at
        try:
            record, end = decode(text, at)
        except (ValueError, RecursionError) as error:
            raise BadRecord(line, f"this record is not valid JSON ({error}). Mend it.") from None
        if not isinstance(record, dict):
            raise BadRecord(line, f"{quoted(text[at:end])} is not a record with keys. Remove it.")
        yield line, record
        at = _after(_GAP_IN_ARRAY if in_array else _GAP, text, end)
    if in_array and text[at:].rstrip() != "]":
        fault = "text follows the array" if at < len(text) else "the array is cut short"
        raise BadRecord(line + text.count("\n", counted, at), f"{fault}. Save the file again.")


def _after(gap: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := gap.match(text, at)) else at
