"""Unpacks a compressed file, and turns its bytes into UTF-8 text."""

import codecs
import mmap
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, cast

from dq_lib.model.errors import SourceError

MAX_BYTES = 1_000_000_000  # of a file that is read whole into memory
MAX_RATIO = 100  # how many times its size a file may unpack to, once past MAX_BYTES
CHUNK = 1 << 16
SAMPLE_LINES = 1000
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)  # such bytes cannot be cut into lines
_WORD = re.compile(rb"[\x80-\xff][@-\xff]|[A-Za-z]{2}[\x80-\xff]")
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"BZh\d(1AY&SY|\x17rE8P)": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\x04\x22\x4d\x18": "lz4",
    rb"PK(\x03\x04|\x05\x06)": "zip",
}
# What spreadsheets save today. Each older encoding that is added makes a wrong guess on a short file likelier.
_ENCODINGS = (
    *(f"cp{number}" for number in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 874, 932, 949)),
    *("utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030", "big5hkscs"),
)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """Gives a path for a copy that may be as large as the data, and deletes the copy afterwards."""
    path = folder / f"text-{os.urandom(8).hex()}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def mapped(path: Path) -> Iterator[bytes]:
    """Gives the file's bytes without reading them into memory."""
    if not path.stat().st_size:
        yield b""
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield cast(bytes, data)


def chunks(data: bytes, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Yields the bytes between two offsets in pieces that end where a line does."""
    end = len(data) if end is None else end
    while start < end:
        yield data[start : (start := data.find(b"\n", start + CHUNK, end) + 1 or end)]


def unpacked(path: Path, copy: Path, label: str) -> tuple[Path, str]:
    """Returns the file, or `copy` with its contents if it is compressed, and the name that a zip archive gave them."""
    with path.open("rb") as file:
        start = file.read(10)
    kind = next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)
    if not kind:
        return path, ""
    limit = max(MAX_BYTES, MAX_RATIO * path.stat().st_size)
    try:
        with _opened(path, kind, label) as packed, copy.open("wb") as target:
            while target.write(packed.read(1 << 20)):
                if target.tell() > limit:
                    raise SourceError(f"{label} unpacks to over the limit of {limit:,} bytes. Unpack it first.")
            return copy, packed.name if kind == "zip" else ""
    except SourceError:
        raise
    except Exception as error:  # each library has errors of its own for damaged input
        raise SourceError(f"Cannot unpack {label} as {kind}: {error}. Copy it again, or unpack it first.") from None


@contextmanager
def _opened(path: Path, kind: str, label: str) -> Iterator[IO[bytes]]:
    if kind == "zip":
        with zipfile.ZipFile(path) as archive:
            # macOS adds a hidden file for each real one.
            names = [name for name in archive.namelist() if name[-1:] != "/" and PurePosixPath(name).name[:1] != "."]
            if len(names) != 1:
                raise SourceError(
                    f"{label} holds {len(names):,} files ({', '.join(names[:5])}), and dq reads an archive of one. "
                    "Unpack it, and name the file or folder to read. If it is a workbook, set `read: {format: excel}`."
                )
            with archive.open(names[0]) as file:
                yield file
    else:
        arrow = kind in ("zstd", "lz4")
        with import_module("pyarrow").input_stream(path, kind) if arrow else import_module(kind).open(path) as file:
            yield file


def as_utf8(path: Path, copy: Path, encoding: str | None, label: str) -> tuple[Path, str]:
    """Returns the file, or `copy` with its text in UTF-8, and the name of its encoding."""
    with mapped(path) as data:
        if not encoding:
            pieces = (chunk for chunk in chunks(data) if not chunk.isascii())
            lines = (line for chunk in pieces for line in chunk.splitlines(keepends=True) if not line.isascii())
            if not (sample := b"".join(islice(lines, SAMPLE_LINES))):  # ASCII is UTF-8 as it stands
                return path, "UTF-8"
            # Figures and lone signs such as £ belong to no language, and only mislead chardet.
            words = b"".join(cell + b"\n" for cell in re.split(rb'[,;"\t\r\n]', sample) if _WORD.search(cell))
            encoding = _detect(data[:CHUNK] if data[:4].startswith(_WIDE) else words, label)
        name = re.sub(r"CP(?=125|874|932|949)", "Windows-", encoding.upper().removesuffix("-SIG"))
        done, decoder = 0, codecs.getincrementaldecoder(encoding)()
        try:
            with Path(os.devnull if name == "UTF-8" else copy).open("wb") as target:
                for chunk in chunks(data):
                    text = decoder.decode(chunk)
                    target.write(b"" if name == "UTF-8" else text.encode())
                    done += len(chunk)
                decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise SourceError(
                f"{label}, line {line_at(data, done + getattr(error, 'start', 0))} is not {name} text. Retype that "
                "line, or name the file's encoding, as in `read: {encoding: cp1252}`."
            ) from None
    return path if name == "UTF-8" else copy, name


def line_at(data: bytes, offset: int) -> int:
    """Returns the number of the line that holds a byte."""
    return 1 + sum(len(re.findall(b"\r\n?|\n", chunk)) for chunk in chunks(data, 0, offset))


def _detect(sample: bytes, label: str) -> str:
    """Returns chardet's encoding for a sample of words. Raises where it rates another reading nearly as high."""
    import chardet

    # chardet rules UTF-8 out for one stray byte, and any other encoding would garble all the rest.
    text = sample.decode(errors="replace")
    stray = text.count("\ufffd")
    allowed = ("utf-8",) if 0 < 2 * stray <= len(re.findall("[^\0-\x7f]", text)) else _ENCODINGS
    best, *others = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=allowed,
        no_match_encoding=allowed[0],
        empty_input_encoding=allowed[0],
        compat_names=False,
    )
    if not (encoding := best["encoding"]):
        raise SourceError(f"{label} is not text. Save it as CSV, or name its `encoding` or `format` under `read`.")
    # Its confidence is low on any table, so only the lead counts. Windows-1252 is too common to lose by a hair.
    for each in others:
        rival, lead = str(each["encoding"]), best["confidence"] - each["confidence"]
        if lead >= max(0.2 * best["confidence"], 0.01 * (rival == "cp1252")):
            continue
        readings = (re.split(r"\s", sample.decode(name, "replace"), flags=re.ASCII) for name in (encoding, rival))
        if words := next((pair for pair in zip(*readings, strict=False) if pair[0] != pair[1]), None):
            raise SourceError(
                f"{label} is not UTF-8, and its encoding is in doubt. Set `read: {{encoding: {encoding}}}` if it says "
                f"{words[0][:40]!r}, or `read: {{encoding: {rival}}}` if that should be {words[1][:40]!r}. "
                "If it is neither, name its own encoding."
            )
    return encoding
