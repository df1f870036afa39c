"""Logs of the evaluation framework Inspect, as .eval or .json. Each sample of an epoch is a row."""

import json
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

import pyarrow as pa

from evalkit.errors import InputError, quoted
from evalkit.options import FileFormat
from evalkit.tables.formats.text_records import TextRecordsTable
from evalkit.tables.source import Content, zip_names

_ZSTD = 93
"""The zip format's number for this compression, which `zipfile` lacks before Python 3.14."""
_MEMBER_HEADER = struct.Struct("<26xHH")
"""It ends with the lengths of the member's name and extra field, after which come its bytes."""
_DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, RuntimeError, OSError, EOFError),
    *(zipfile.BadZipFile, zlib.error, struct.error),
)


class InspectTable(TextRecordsTable):
    omits_gaps = True

    def __init__(self, content: Content, layout: FileFormat, expected: Collection[str]) -> None:
        try:
            log = _from_archive(content) if zip_names(content) else json.loads(content.read())
            status = log["status"]
            self._samples = [dict(_cells(sample)) for sample in log.get("samples") or ()]
        except _DAMAGE as error:
            raise InputError(f"{content.name} is a damaged log of Inspect: {error}") from None
        if status != "success":
            raise InputError(
                f"{content.name} has the status {quoted(status)}, so it may lack samples. Finish "
                "the evaluation with `inspect eval-retry`."
            )
        if not self._samples:
            raise InputError(f"{content.name} has no samples. Evaluate without --no-log-samples.")
        super().__init__(content.name, enumerate(self._samples), layout)

    def locate(self, row: int) -> str:
        sample = self._samples[row]
        return f"{self.name}, sample {quoted(sample['id'])} of epoch {quoted(sample['epoch'])}"


def _cells(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    yield from ((key, sample[key]) for key in ("id", "epoch"))
    for scorer, score in (sample.get("scores") or {}).items():
        if isinstance(value := score.get("value"), dict):
            yield from ((f"{scorer}.{key}", part) for key, part in value.items())
        else:
            yield scorer, value
    yield from ((key, sample[key]) for key in ("total_time", "working_time") if key in sample)
    for key, value in (sample.get("metadata") or {}).items():
        if not isinstance(value, list | dict):
            yield f"metadata.{key}", value


def _from_archive(content: Content) -> dict[str, Any]:
    """The summaries have each sample's scores, without its transcript."""
    with content.open() as stream, zipfile.ZipFile(stream) as archive:
        if "header.json" not in (names := archive.namelist()):
            return {"status": "started"}
        samples = _member(archive, stream, "summaries.json") if "summaries.json" in names else []
        return {"status": _member(archive, stream, "header.json")["status"], "samples": samples}


def _member(archive: zipfile.ZipFile, stream: BinaryIO, name: str) -> Any:
    member = archive.getinfo(name)
    if member.compress_type != _ZSTD:
        return json.loads(archive.read(member))
    stream.seek(member.header_offset)
    stream.seek(sum(_MEMBER_HEADER.unpack(stream.read(_MEMBER_HEADER.size))), 1)
    packed = pa.py_buffer(stream.read(member.compress_size))
    text = pa.input_stream(packed, compression="zstd").read()
    if zlib.crc32(text) != member.CRC:
        raise zipfile.BadZipFile(f"{name} fails its checksum")
    return json.loads(text)
