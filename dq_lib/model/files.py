"""Writes a file so that readers see the old one or the new one, whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, locked: bool = False) -> Iterator[Path]:
    """A hidden file to write, which then takes the place of `path`. Under a lock, a killed run's is used again."""
    part = path.with_name(f".{path.name[:200] if locked else os.urandom(8).hex()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield part
        with part.open("r+b") as written:
            os.fsync(written.fileno())
        if path.exists():
            part.chmod(path.stat().st_mode)
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
