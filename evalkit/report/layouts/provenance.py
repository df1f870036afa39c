"""What a result was made from, in brief and in full."""

from collections.abc import Iterator
from itertools import islice

from evalkit.errors import counted
from evalkit.provenance import Provenance
from evalkit.report.document import Cell, Table

_MOST_BRIEF_FILES = 5
_BRIEF_DIGITS = 12


def brief_lines(provenance: Provenance) -> Iterator[str]:
    files = provenance.files
    origin = counted(len(files), "file") if files else "data in memory"
    yield f"Made by evalkit {provenance.version} from {origin}. The JSON report has the details."
    for path, digest in islice(files.items(), _MOST_BRIEF_FILES):
        yield f"sha256 {digest[:_BRIEF_DIGITS]} {path}"


def full_tables(provenance: Provenance) -> list[Table]:
    parts = {
        (f"Options of evalkit {provenance.version}", "option", "value"): provenance.spelt_options(),
        ("Files read", "file", "sha256"): provenance.files,
    }
    return [
        Table(title, header, [[Cell(name), Cell(text)] for name, text in entries.items()])
        for (title, *header), entries in parts.items()
        if entries
    ]
