"""Write predictions in the format and compression that a name ends in, or refuse the name."""

import bz2
import gzip
import io
import json
import lzma
import math
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa

from evalkit import limits
from evalkit.errors import InputError, quoted, require_extra
from evalkit.files import writing
from evalkit.report.document import harmless

if TYPE_CHECKING:
    import pandas as pd


def _delimited(frame: "pd.DataFrame", stream: BinaryIO, sep: str = ",") -> None:
    frame.to_csv(stream, mode="wb", sep=sep, index=False, lineterminator="\n")


def _records(frame: "pd.DataFrame") -> Iterator[bytes]:
    """Each row as a JSON object. pandas' own writer would round numbers to 15 digits."""
    for batch in pa.Table.from_pandas(frame, preserve_index=False).to_batches(10_000):
        for record in batch.to_pylist():
            yield json.dumps(record, ensure_ascii=False, default=str).encode()


def _json_lines(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    stream.writelines(record + b"\n" for record in _records(frame))


def _json(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    stream.write(b"[\n" + b",\n".join(_records(frame)) + b"\n]\n")


def _parquet(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    stream.write(frame.to_parquet(index=False))


def _feather(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    frame.reset_index(drop=True).to_feather(content := io.BytesIO())
    stream.write(content.getvalue())


def _npy(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    """A structured array, which keeps the columns' names and needs no pickle."""
    columns = (frame[name].to_numpy() for name in frame)
    plain = [column.astype(str) if column.dtype == object else column for column in columns]
    fields = [(name, column.dtype) for name, column in zip(frame, plain, strict=True)]
    np.save(content := io.BytesIO(), np.rec.fromarrays(plain, fields), allow_pickle=False)
    stream.write(content.getvalue())


def _workbook(frame: "pd.DataFrame", stream: BinaryIO) -> None:
    stream.write(_workbook_bytes(frame))


_FORMATS: dict[str, Callable[["pd.DataFrame", BinaryIO], None]] = {
    ".csv": _delimited,
    **dict.fromkeys((".tsv", ".tab"), partial(_delimited, sep="\t")),
    **dict.fromkeys((".parquet", ".pq", ".parq"), _parquet),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), _feather),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".json": _json,
    ".npy": _npy,
    ".xlsx": _workbook,
}


@contextmanager
def _zipped(stream: BinaryIO, name: str) -> Iterator[Any]:
    member = zipfile.ZipInfo(name)  # It is dated 1980, whatever the time is.
    member.compress_type = zipfile.ZIP_DEFLATED
    # In memory, because zipfile seeks back, which a stream that appends does not obey.
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive, archive.open(member, "w", force_zip64=True) as to:
        yield to
    stream.write(packed.getvalue())


@contextmanager
def _tarred(stream: BinaryIO, name: str) -> Iterator[Any]:
    yield (content := io.BytesIO())
    member = tarfile.TarInfo(name)
    member.size = content.tell()
    content.seek(0)
    with tarfile.open(fileobj=stream, mode="w|") as archive:
        archive.addfile(member, content)


def _arrow_codec(codec: str) -> Callable[[BinaryIO, str], Any]:
    return lambda stream, _: io.BufferedWriter(pa.CompressedOutputStream(stream, codec))


_CODECS: dict[str, Callable[[BinaryIO, str], Any]] = {
    ".gz": lambda stream, _: gzip.GzipFile("", "wb", fileobj=stream, mtime=0),
    ".bz2": lambda stream, _: bz2.BZ2File(stream, "wb"),
    ".xz": lambda stream, _: lzma.LZMAFile(stream, "wb"),  # noqa: SIM115 (the caller closes it)
    ".zip": _zipped,
    ".zst": _arrow_codec("zstd"),
    ".lz4": _arrow_codec("lz4"),
}

_NOT_WRITTEN = """
    .7z .br .bz .bzip2 .gzip .lz .lzma .lzo .rar .snappy .sz .tar .tbz .tbz2 .tgz .txz .z .zstd
    .arff .arrows .avro .bson .cbor .db .dbf .delta .dta .duckdb .fst .ftr .h5 .hdf .hdf5 .joblib
    .libsvm .mat .msgpack .nc .npz .onnx .orc .pb .pickle .pkl .psv .pt .pth .qrels .rda .rdata
    .rds .safetensors .sas7bdat .sav .sql .sqlite .sqlite3 .svm .tfrecord .toml .trec .xpt .zarr
    .doc .docx .htm .html .jpeg .jpg .md .numbers .ods .pdf .png .svg .tex .xls .xlsb .xlsm .xml
    .yaml .yml
"""
"""Suffixes that promise another format. One that promises none, as mktemp's, gets the default."""


def names_a_format(suffix: str) -> bool:
    return suffix.lower() in (*_FORMATS, *_CODECS, *_NOT_WRITTEN.split())


def frame_writer(path: Path) -> Callable[["pd.DataFrame"], None]:
    inner, layers = path, []
    for packers in (_CODECS, {".tar": _tarred}):
        if pack := packers.get(inner.suffix.lower()):
            inner = Path(inner.stem)
            layers.append((pack, inner.name))
    suffix = inner.suffix.lower()
    if suffix not in _FORMATS and names_a_format(suffix):
        raise InputError(
            f"Cannot write {path}: predictions are not written as {suffix}. End the name in one "
            f"of {', '.join(_FORMATS)}. To compress it, add one of {', '.join(_CODECS)}."
        )
    if suffix == ".xlsx":
        require_extra("excel", f"Writing the workbook {path}", "openpyxl")

    def write(frame: "pd.DataFrame") -> None:
        with writing(path) as stream, ExitStack() as stack:
            for layer, name in layers:
                stream = stack.enter_context(layer(stream, name))
            _FORMATS.get(suffix, _delimited)(frame, stream)

    return write


# These are Excel's own limits.
_EXCEL_ROWS, _EXCEL_COLUMNS, _CHARACTERS, _DIGITS = 1_048_576, 16_384, 32_767, 15
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _workbook_bytes(frame: "pd.DataFrame") -> bytes:
    from openpyxl import Workbook
    from openpyxl.packaging.custom import StringProperty
    from openpyxl.writer.excel import ExcelWriter

    rows, columns = len(frame) + 1, len(frame.columns)
    if rows > _EXCEL_ROWS or columns > _EXCEL_COLUMNS or rows * columns > limits.WORKBOOK_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are too many for a workbook, whose limits are "
            f"{_EXCEL_ROWS:,} rows, {_EXCEL_COLUMNS:,} columns and "
            f"{limits.WORKBOOK_CELLS:,} cells. Write .csv."
        )
    book = Workbook()
    sheet, values = book.active, frame.astype(object).where(frame.notna(), None)
    for row, cells in enumerate(chain([frame.columns], values.itertuples(index=False)), 1):
        for column, value in enumerate(cells, 1):
            if value is not None:
                cell = sheet.cell(row, column)
                cell.value, cell.data_type = _workbook_cell(value)
    # A second sheet would be taken for data, so these go among the file's properties.
    for name, text in frame.attrs.get("properties", ()):
        book.custom_doc_props.append(StringProperty(harmless(name), harmless(text)))
    # With no trace of the clock, every run gives the same bytes.
    book.properties.created = book.properties.modified = datetime(1980, 1, 1)
    dated, undated = io.BytesIO(), io.BytesIO()
    ExcelWriter(book, zipfile.ZipFile(dated, "w")).save()
    with zipfile.ZipFile(dated) as parts, zipfile.ZipFile(undated, "w") as archive:
        for name in parts.namelist():
            archive.writestr(zipfile.ZipInfo(name), parts.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()


def _workbook_cell(value: Any) -> tuple[str, str]:
    """A cell's text and type. Left to itself, openpyxl rounds numbers and makes '=1' a formula."""
    text = str(value)
    whole = type(value) is int and len(text) <= _DIGITS
    if whole or (isinstance(value, float) and math.isfinite(value)):
        return text, "n"
    if len(text) > _CHARACTERS or _NOT_XML.search(text):
        raise InputError(f"A workbook's cell cannot hold {quoted(text)}. Write .csv.")
    return text, "s"
