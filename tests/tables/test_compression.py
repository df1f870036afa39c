"""A compressed file gives all of its bytes, or is refused."""

import bz2
import gzip
import io
import lzma
import tarfile

import pyarrow as pa
import pytest

from evalkit import InputError
from evalkit.tables.source import Content, unpacked

PARTS = [b"y_true,y_pred\n" + b"1,1\n0,0\n" * 50, b"1,0\n0,1\n" * 50, b"1,1\n" * 50]
CODECS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lambda part: lzma.compress(part, preset=0),
    "zstd": lambda part: pa.compress(part, "zstd", asbytes=True),
    "lz4": lambda part: pa.compress(part, "lz4", asbytes=True),
}


def unpack(packed):
    return unpacked(Content("p", bytes(packed))).read()


@pytest.mark.parametrize("codec", CODECS)
def test_every_stream_is_read(codec):
    assert unpack(b"".join(map(CODECS[codec], PARTS))) == b"".join(PARTS)


def tar(names, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name in names:
            entry = tarfile.TarInfo(name)
            entry.size = len(PARTS[0])
            archive.addfile(entry, io.BytesIO(PARTS[0]))
    return packed.getvalue()


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_tar_of_one_file_is_read(mode):
    assert unpack(tar(["._p.csv", "p.csv"], mode)) == PARTS[0]


def test_a_tar_of_several_files_or_cut_short_is_refused():
    with pytest.raises(InputError, match="an archive of several files"):
        unpack(tar(["a.csv", "b.csv"]))
    with pytest.raises(InputError, match="Cannot read p: "):
        unpack(tar(["p.csv"])[:700])


def test_zeros_may_follow_an_xz_stream():
    assert unpack(b"".join(CODECS["xz"](part) + bytes(4) for part in PARTS)) == b"".join(PARTS)


@pytest.mark.parametrize("codec", CODECS)
def test_a_later_stream_cut_anywhere_is_refused(codec):
    first, second, _ = map(CODECS[codec], PARTS)
    for length in range(1, len(second)):
        with pytest.raises(InputError, match="Cannot read p: "):
            unpack(first + second[:length])


@pytest.mark.parametrize("codec", CODECS)
def test_a_damaged_later_stream_is_refused(codec):
    first, second, third = map(CODECS[codec], PARTS)
    # Arrow writes zstd and lz4 without a checksum, so only damage to their framing shows.
    for at in [0] if codec in ("zstd", "lz4") else [0, len(second) // 2, len(second) - 3]:
        damaged = bytearray(second)
        damaged[at] ^= 0xFF
        for rest in (b"", third):
            with pytest.raises(InputError, match="Cannot read p: "):
                unpack(first + damaged + rest)
