"""The largest input that is read. Each limit is far above what real data needs."""

from fenlei.messages import FenleiError, read_errors

MAX_TEXT_CHARACTERS = 10_000_000
MAX_LINE_BYTES = 64 * 2**20
MAX_CLASSES = 20_000
MAX_COLUMNS = 16_384
MAX_JSON_DEPTH = 100
MAX_LAYERS = 3
# These hold for what is kept in memory at once; `predict` streams files of any size.
MAX_ROWS = 50_000_000
MAX_ROWS_IN_TRENDS = 10_000_000
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_SHEET_CELLS = 100_000_000

# Excel's own limits.
SHEET_ROWS = 1_048_576
CELL_CHARACTERS = 32_767


def unpacked_limit(packed: int, files: int = 1) -> int:
    """Real text packs about tenfold, so small files cannot honestly hold gigabytes."""
    return min(files * MAX_UNPACKED_BYTES, max(256 * 2**20, 200 * packed))


def check_unpacked_size(name: str, size: int, packed: int, files: int = 1) -> None:
    if size > (limit := unpacked_limit(packed, files)):
        raise read_errors.UNPACKS_TOO_LARGE(name=name, limit=limit // 2**20)


def check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise read_errors.TOO_MANY_COLUMNS(name=name, limit=MAX_COLUMNS)


def text_too_long(place: str) -> FenleiError:
    return read_errors.TEXT_TOO_LONG(place=place, limit=MAX_TEXT_CHARACTERS)
