"""Unpack a compressed file, and refuse one that is damaged or cut short."""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress

import pyarrow as pa

from evalkit.errors import InputError
from evalkit.tables.source import Content


def members(content: Content) -> list[str]:
    """The names in a zip archive; none if it is damaged, or something else."""
    if content.starts_with(rb"PK\x03\x04"):
        with suppress(*_DAMAGE), content.open() as stream, zipfile.ZipFile(stream) as archive:
            return archive.namelist()
    return []


def _only_file(names: Iterable[str]) -> str:
    """macOS packs a file's attributes beside it, under a name that starts with `._`."""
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


_CODECS: dict[bytes, Callable[[bytes], bytes]] = {
    rb"\x1f\x8b": gzip.decompress,
    # Python's own bz2 would drop a damaged later stream in silence.
    rb"BZh\d1AY&SY": _arrow_codec("bz2"),
    rb"\xfd7zXZ": _every_xz_stream,
    rb"PK\x03\x04": _from_zip,
    rb"\x28\xb5\x2f\xfd": _arrow_codec("zstd"),
    rb"\x04\x22\x4d\x18": _arrow_codec("lz4"),
}
_TAR = rb"(?s).{257}ustar(\x0000|  \x00)"
_DAMAGE = (
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)


def unpacked(content: Content) -> Content:
    """The content itself if it is not compressed."""
    unpack = next((codec for start, codec in _CODECS.items() if content.starts_with(start)), None)
    try:
        if unpack:
            content = Content(content.name, unpack(content.read()))
        if content.starts_with(_TAR):
            content = Content(content.name, _from_tar(content.read()))
    except _DAMAGE as error:
        raise InputError(f"Cannot read {content.name}: {error}.") from None
    return content
