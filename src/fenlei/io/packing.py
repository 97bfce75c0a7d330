"""The ways in which one file may be packed: gzip and Zstandard."""

import gzip
import sys
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC_BYTES = 4
ZIP = b"PK\x03\x04"
ZstdError = zstd.ZstdError
_GZIP = b"\x1f\x8b"
_ZSTD = b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"  # pzstd starts with a frame to skip.
_ENDINGS = (".gz", ".zst", ".zstd")
_LARGEST_WINDOW = 31  # In bits: what `zstd --long` may write.


def packed_ending(name: object) -> str:
    return next((each for each in _ENDINGS if str(name).lower().endswith(each)), "")


def unpacked_name(name: str) -> str:
    return name[: len(name) - len(packed_ending(name))]


def is_packed(start: bytes) -> bool:
    return start.startswith((_GZIP, *_ZSTD))


def unpacking(start: bytes, file: Any) -> Any:
    """`start` has the file's first bytes."""
    if start.startswith(_ZSTD):
        options = {zstd.DecompressionParameter.window_log_max: _LARGEST_WINDOW}
        return zstd.ZstdFile(file, options=options)  # type: ignore[arg-type]
    return gzip.GzipFile(fileobj=file) if start.startswith(_GZIP) else file


def packing(ending: str, file: IO[bytes]) -> Any:
    if ending == ".gz":
        return gzip.GzipFile("", "wb", 6, file, mtime=0)
    return zstd.ZstdFile(file, "wb", options={zstd.CompressionParameter.checksum_flag: 1})
