"""Recognise the format of a file, and open it."""

import re
from collections.abc import Callable, Collection, Mapping
from importlib import import_module

from evalkit.errors import InputError
from evalkit.options import FileFormat
from evalkit.tables.formats.delimited import DelimitedTable
from evalkit.tables.source import Content, unpacked, zip_names
from evalkit.tables.table import Table

Reader = Callable[[Content, FileFormat, Collection[str]], Table]
Formats = Mapping[str, Callable[[Content], bool]]
"""For each reader, which is imported when needed, a test that recognises its files.

A test goes by content, because a pipe has no suffix.
"""


def _text_starts(content: Content, pattern: str) -> bool:
    return bool(re.match(pattern, content.first_text))


def _is_trec(content: Content, fields: int, shape: str) -> bool:
    """Whether the first lines have this shape, and the very first is not a header."""
    lines = [line.split() for line in content.first_text.strip().splitlines()[:2]]
    if not lines or len(lines[0]) != fields:
        return False
    first, *rest = lines[0]
    # Columns that are named after classes give headers such as `label 0 1 2` and `0 1 2 3`.
    numbered = all(map(str.isdigit, rest)) and not re.search(r"\d", first)
    counting = lines[0] == list(map(str, range(fields)))
    return not (numbered or counting) and all(re.fullmatch(shape, " ".join(c)) for c in lines)


_BINARY: Formats = {
    "arrow_files.ParquetTable": lambda content: content.starts_with(rb"PAR1\x15"),
    "arrow_files.FeatherTable": lambda content: content.starts_with(rb"ARROW1\0\0|\xff{4}"),
    "npy.NpyTable": lambda content: content.starts_with(rb"\x93NUMPY"),
    "npz.NpzTable": lambda content: {name[-4:] for name in zip_names(content)} == {".npy"},
    "inspect_log.InspectTable": lambda content: "_journal/start.json" in zip_names(content),
    "workbook.WorkbookTable": lambda content: "xl/workbook.xml" in zip_names(content),
}
_TEXT: Formats = {
    "inspect_log.InspectTable": lambda content: _text_starts(
        content, r'\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":\s*\{'
    ),
    "json_records.open_json": lambda content: _text_starts(content, r'\s*(\{\s*"|\[\s*[{\]])'),
    "text_records.RunTable": lambda content: _is_trec(content, 6, r"\S+ [Qq]?0 \S+ \d+ \S+ \S+"),
    "text_records.JudgementTable": lambda content: _is_trec(
        content, 4, r"\S+ [Qq]?[\d.]+ \S+ -?\d+"
    ),
    "text_records.BeirTable": lambda content: _text_starts(
        content, r"query-id\tcorpus-id\tscore[\r\n]"
    ),
    "text_records.DistributionTable": lambda content: _text_starts(
        content, r"(\s*===.*===)?\s*inst#,actual,predicted,error,distribution[,\r\n]"
    ),
}


def open_file(content: Content, layout: FileFormat, expected: Collection[str]) -> Table:
    _refuse_pytorch(content)
    # The formats are asked before unpacking too, because a workbook is itself a zip.
    reader = (
        _reader_for(content, _BINARY)
        or _reader_for(content := unpacked(content), _BINARY)
        or _reader_for(content := content.in_utf8(layout.encoding), _TEXT)
        or DelimitedTable
    )
    return reader(content, layout, expected)


def _refuse_pytorch(content: Content) -> None:
    """`torch.save` writes a zip around a pickle or, in its older format, a pickled magic number."""
    zipped = any(name.endswith("/data.pkl") for name in zip_names(content))
    if zipped or content.starts_with(rb"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"):
        raise InputError(
            f"{content.name} was saved by PyTorch as a pickle, which can run code and is never "
            "loaded. Save the tensors as .npz: np.savez('outputs.npz', "
            "logits=logits.float().numpy(force=True), labels=labels.numpy(force=True))"
        )


def _reader_for(content: Content, formats: Formats) -> Reader | None:
    for path, recognises in formats.items():
        if recognises(content):
            module, reader = path.split(".")
            return getattr(import_module(f"evalkit.tables.formats.{module}"), reader)
    return None
