"""A zip archive, as the folder that it holds."""

import io
import re
import zipfile
from functools import partial
from typing import IO

from fenlei.io import limits
from fenlei.io.decode import Decoded
from fenlei.io.formats.foreign import foreign_package
from fenlei.io.sources import File
from fenlei.messages import FenleiError, read_errors

# A folder's files, by their path inside it.
Listing = dict[tuple[str, ...], File]

is_hidden = re.compile(r"(?i)\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|_success$|icon\r$").match
_UTF8_NAME = 0x800


def archive_listing(name: str, content: bytes) -> Listing | None:
    """None if this zip file is a workbook. Nothing is unpacked to disk."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    members = [member for member in archive.infolist() if not member.is_dir()]
    limits.check_unpacked_size(name, sum(member.file_size for member in members), len(content))
    names = {member.filename.replace("\\", "/") for member in members}
    if kind := foreign_package(names):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    if names & {"content.xml", "[Content_Types].xml", "xl/workbook.xml"}:
        return None
    listing = {}
    for member, path in zip(members, _paths(name, members), strict=True):
        parts = tuple(filter(None, re.split(r"[/\\]", path.removeprefix("./"))))
        if parts and not any(map(is_hidden, parts)):
            listing[parts] = File("/".join([name, *parts]), partial(_open, name, archive, member))
    # Zipping a folder puts its own name before every path.
    while len({parts[0] for parts in listing}) == 1 and min(map(len, listing)) > 1:
        listing = {parts[1:]: file for parts, file in listing.items()}
    return dict(sorted(listing.items()))


def _paths(name: str, members: list[zipfile.ZipInfo]) -> list[str]:
    """Windows stores names in its own code page, and does not say which."""
    paths = [member.filename for member in members]
    unmarked = [at for at, member in enumerate(members) if not member.flag_bits & _UTF8_NAME]
    try:
        stored = "".join(f"{members[at].orig_filename}\n" for at in unmarked).encode("cp437")
        decoded = b"".join(Decoded(name, [stored], None)).decode().split("\n")[:-1]
        for at, path in zip(unmarked, decoded, strict=True):
            paths[at] = path
    except (FenleiError, ValueError) as error:
        raise read_errors.CANNOT_UNPACK(name=name) from error
    return paths


def _open(name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except RuntimeError as error:  # A password, or a rare way of packing.
        raise read_errors.CANNOT_UNPACK(name=name) from error
