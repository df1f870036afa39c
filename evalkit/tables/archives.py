"""Decompress bytes, and take the one file out of an archive."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import BinaryIO

import pyarrow as pa


def names_in_zip(stream: BinaryIO) -> list[str]:
    with suppress(*UNPACK_ERRORS), zipfile.ZipFile(stream) as archive:
        return archive.namelist()
    return []


def _only_file(names: Iterable[str]) -> str:
    """The one file in an archive, apart from the `._` files of attributes that macOS adds."""
    files = [name for name in names if not re.search(r"/$|__MACOSX|(^|/)\._", name)]
    if len(files) != 1:
        raise ValueError("it is an archive of several files; save one as CSV, .xlsx or .npy")
    return files[0]


def _from_zip(packed: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return archive.read(_only_file(archive.namelist()))


def _from_tar(packed: bytes) -> bytes:
    with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as archive:
        stream = archive.extractfile(_only_file(m.name for m in archive if m.isfile()))
        assert stream is not None
        return stream.read()


def _every_xz_stream(packed: bytes) -> bytes:
    """`lzma.decompress` would drop a damaged later stream in silence, and Arrow has no xz."""
    parts = []
    while packed:
        stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        parts.append(stream.decompress(packed))
        if not stream.eof:
            raise EOFError("the compressed data is cut short")
        # The format allows zeros after a stream.
        packed = stream.unused_data.lstrip(b"\0")
    return b"".join(parts)


def _arrow_codec(name: str) -> Callable[[bytes], bytes]:
    return lambda packed: pa.input_stream(pa.py_buffer(packed), compression=name).read()


UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.decompress,
    # Python's own bz2 would drop a damaged later stream in silence.
    "bz2": _arrow_codec("bz2"),
    "xz": _every_xz_stream,
    "zip": _from_zip,
    "zstd": _arrow_codec("zstd"),
    "lz4": _arrow_codec("lz4"),
    "tar": _from_tar,
}
UNPACK_ERRORS = (
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
