"""A zip archive, as the folder that it holds."""

import io
import re
import zipfile

from fenlei.io.decode import Decoded
from fenlei.io.formats.foreign import foreign_package
from fenlei.io.sources import File
from fenlei.messages import FenleiError, read_errors

# A folder's files, by their path inside it.
Listing = dict[tuple[str, ...], File]

is_hidden = re.compile(r"(?i)\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|_success$|icon\r$").match
_UTF8_NAME = 0x800
_CODE_PAGES = ("utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "cp1252")
_BETWEEN_NAMES = re.compile(r"([/.])")


def archive_listing(
    name: str, content: bytes, encoding: str | None
) -> tuple[Listing, Decoded] | None:
    """Its files, and how their names were read; None for a workbook. Nothing goes to disk."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise read_errors.DAMAGED_WORKBOOK(name=name, cause=error) from error
    members = [member for member in archive.infolist() if not member.is_dir()]
    names = {member.filename.replace("\\", "/") for member in members}
    if kind := foreign_package(names):
        raise read_errors.FOREIGN_FILE(name=name, kind=kind)
    if names & {"content.xml", "[Content_Types].xml", "xl/workbook.xml"}:
        return None
    listing = {}
    paths, decoded = _paths(name, members, None)
    if decoded.is_in_doubt and encoding:  # Otherwise it describes the texts, which may differ.
        paths, decoded = _paths(name, members, encoding)
    for member, path in zip(members, paths, strict=True):
        parts = tuple(filter(None, re.split(r"[/\\]", path.removeprefix("./"))))
        if parts and not any(map(is_hidden, parts)):
            listing[parts] = File.in_archive("/".join([name, *parts]), archive, member)
    # Zipping a folder puts its own name before every path.
    while len({parts[0] for parts in listing}) == 1 and min(map(len, listing)) > 1:
        listing = {parts[1:]: file for parts, file in listing.items()}
    return dict(sorted(listing.items())), decoded


def _paths(
    name: str, members: list[zipfile.ZipInfo], encoding: str | None
) -> tuple[list[str], Decoded]:
    """Windows stores names in its own code page, and does not say which."""
    paths = [member.filename for member in members]
    unmarked = [at for at, member in enumerate(members) if not member.flag_bits & _UTF8_NAME]
    split = {at: _BETWEEN_NAMES.split(members[at].orig_filename) for at in unmarked}
    stored = sorted({part for parts in split.values() for part in parts if not part.isascii()})
    try:
        decoded = Decoded(name, ["\n".join(stored).encode("cp437")], encoding, among=_CODE_PAGES)
        names = dict(zip(stored, decoded.text().split("\n") if stored else [], strict=True))
    except (FenleiError, ValueError) as error:
        raise read_errors.CANNOT_UNPACK(name=name) from error
    for at, parts in split.items():
        paths[at] = "".join(names.get(part, part) for part in parts)
    return paths, decoded
