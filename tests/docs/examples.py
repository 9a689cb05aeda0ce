"""Finds the examples in the manual."""

import re
import shlex
from dataclasses import dataclass

from tests.support import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]}
_BLOCK = re.compile(r"^```(\w*)\n((?s:.*?))^```|(?<=\n\n)((?: {4}.*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str  # empty for a block that names none
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}: {self.text.strip().splitlines()[0]}"


def examples(page):
    """In their order. Each line of shell is one, and the output under a `$` line is one in the language `text`."""
    text = PAGES[page].read_text(encoding="utf-8")
    for block in _BLOCK.finditer(text):
        start, language, body = text.count("\n", 0, block.start()) + 2, block[1] or "", block[2] or block[3]
        if language not in ("sh", "console"):
            yield Example(page, start, language, body)
            continue
        for number, line in enumerate(body.splitlines(), start):
            if line.strip():
                typed = language == "sh" or line.startswith("$ ")
                yield Example(page, number, "sh" if typed else "text", line.removeprefix("$ "))


def words_of(line):
    """As the shell reads them: a # inside a word starts no comment."""
    return shlex.split(re.split(r"\s+#\s", line)[0])


def entry(table, example):
    """The value of the first key that the example's text holds."""
    return next((value for snippet, value in table.items() if snippet in example.text), None)
