"""The text of a file, which may be gzipped."""

import gzip
import io
import math
import mmap
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dq_lib.model.errors import SourceError

MAX_BYTES = 1_000_000_000  # of text that is decoded in memory
MAX_RATIO = 100  # how many times its size a gzip file may unpack to, once past MAX_BYTES
_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
# Not ASCII, and not what ß, É or é before a closing quote in Windows-1252 happen to spell in UTF-8.
_MEANT = re.compile("[^\0-\x7f\u0240-\u027f\u07c0-\u07ff\u9800-\u983f]")


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A name for a copy that may be as large as the data, and so goes as soon as it is loaded."""
    with tempfile.TemporaryDirectory(dir=folder) as own:
        yield Path(own, "text")


@contextmanager
def mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def unpacked(path: Path, copy: Path, label: str) -> Path:
    """The file itself, or `copy` with what a gzip file holds."""
    if path.suffix.lower() != ".gz":
        return path
    limit = max(MAX_BYTES, MAX_RATIO * path.stat().st_size)
    try:
        with gzip.open(path) as packed, copy.open("wb") as file:
            while file.write(packed.read(1 << 20)):
                if file.tell() > limit:
                    raise SourceError(f"{label} unpacks to over the limit of {limit:,} bytes. Unpack it first.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SourceError(f"{label} is not a whole gzip file ({error}). Copy it again.") from None
    return copy


def read_text(path: Path, encoding: str | None, label: str) -> tuple[str, str]:
    if path.stat().st_size > MAX_BYTES:
        raise SourceError(
            f"{label} is over the limit of {MAX_BYTES:,} bytes for any text but regular UTF-8 CSV. "
            "Split it into a folder of files, or save it as Parquet."
        )
    return decode(path.read_bytes(), encoding, label)


def decode(data: bytes, encoding: str | None, label: str) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding or data.isascii():
        try:
            return data.decode(encoding or "ascii").removeprefix("\ufeff"), encoding or "UTF-8"
        except (UnicodeError, LookupError) as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise SourceError(f"{label}, line {line} is not {encoding} text. Correct it, or `encoding`.") from None
    import charset_normalizer

    fits = charset_normalizer.from_bytes(
        data, cp_isolation=list(_NAMES), threshold=math.inf, preemptive_behaviour=False
    )
    # By its own ranking, a table of figures with one sign such as − can come out as Windows-1252.
    best = min(fits, key=lambda fit: list(_NAMES).index(fit.encoding), default=None)
    if (best is None or best.encoding == "cp1252") and b"\0" not in data[:100]:  # else it is no text
        _refuse_mixed(data, label)
    if best is None:
        raise SourceError(
            f"{label} is not UTF-8, UTF-16 or Windows-1252 text. Name its `encoding` or `format` under `read`."
        )
    return str(best), _NAMES[best.encoding]


def _refuse_mixed(data: bytes, label: str) -> None:
    """Read as Windows-1252 for one stray byte, UTF-8 would have all its other accents garbled."""
    if not (rest := data.decode(errors="ignore")).isascii() and _MEANT.search(rest):
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = len(data[: error.start + 1].splitlines())
            raise SourceError(
                f"{label}, line {line}: the byte 0x{data[error.start]:X} is not UTF-8, but other text in the file is. "
                "Retype that character, or name the file's `encoding` under `read`."
            ) from None


def lines_of(text: str) -> Iterator[str]:
    """With their own endings. StringIO would copy the text at four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="surrogatepass")), "utf-8", "surrogatepass", newline="")
