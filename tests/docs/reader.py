"""Follows examples as a reader would, in a folder of fixtures."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
import yaml

import dq_lib
from dq_lib.cli import dq
from dq_lib.config.settings import PROJECT
from tests.docs.examples import words_of

# A URL, a host or an absolute path. s3:// goes to the mock, and mail addresses to the local mail server.
_OUTSIDE = re.compile(r"\b(?!s3:)\w+://(?!(?:[^/\s]*@)?127\.0\.0\.1[:/])\S*|[\w-]+\.example\.com|[\s\"']/\w+/")


class Reader:
    """`swaps` put stand-ins in place of what examples name. `names` are Python's globals for the page."""

    def __init__(self, request, enter):
        self.enter = enter  # holds a context open until the page ends
        self.fixture, self.patch = request.getfixturevalue, request.getfixturevalue("monkeypatch")
        self.swaps, self.names, self.printed = {}, {"dq_lib": dq_lib}, ""

    def local(self, text):
        for named, stand_in in self.swaps.items():
            text = text.replace(named, str(stand_in))
        assert not _OUTSIDE.findall(text), "Swap these for a local stand-in, or list the example in unrun.py."
        assert "s3://" not in text or os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://127.0.0.1:")
        return text

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return Path(name)

    def sh(self, line, status=0):
        for step in line.split(" && "):
            if ended := self._step(step):
                break
        assert ended == status, self.printed[-3000:]

    def _step(self, step):
        words = words_of(step)
        if words[0] == "cd":
            return self.patch.chdir(words[1]) or 0
        with pytest.MonkeyPatch.context() as once:
            patch, words = (self.patch, words[1:]) if words[0] == "export" else (once, words)
            while words and re.match(r"\w+=", words[0]):
                patch.setenv(*words.pop(0).split("=", 1))
            if words and words[0] == "dq" and not {"|", ">", "<"} & set(words):
                return self._dq(words[1:])
        if not words:
            return 0
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(["sh", "-c", step], env=os.environ | {"PATH": path}, capture_output=True, text=True)
        self.printed += done.stdout + done.stderr
        return done.returncode

    def _dq(self, arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
            try:
                status = dq.main(arguments, "dq", standalone_mode=False)
            except SystemExit as end:
                status = end.code
        self.printed += out.getvalue()
        return status or 0

    def text(self, shown, figures=True):
        """Each line was printed by an earlier command of the page. Spacing may differ."""

        def plain(text):
            return " ".join((text if figures else re.sub(r"\d[\d,.]*[KM]?", "0", text)).split())

        assert [line for line in shown.splitlines() if plain(line) not in plain(self.printed)] == [], self.printed[
            -3000:
        ]

    def python(self, code):
        exec(code, self.names)

    def yaml(self, text):
        """Sections join dq.yml. Anything else is a checks file, or a part of one, on `orders` unless it names a table."""
        document = yaml.safe_load(text)
        if isinstance(document, list):
            self.check("example.yml", f"dataset: orders\nchecks:\n{text}")
        elif "dataset" in document or not document.keys() <= PROJECT.keys():
            self.check("example.yml", text if "dataset" in document else f"dataset: orders\n{text}")
        else:
            self.configure(text)
            self.sh("dq doctor --alerts" if "alerts" in document else "dq doctor")

    def json(self, text):
        self.check("example.json", text)

    def sql(self, text):
        self.check("example.sql", text)

    def configure(self, text):
        """The text stands in dq.yml as it is typed, in place of the sections that it names."""
        old, new = yaml.safe_load(Path("dq.yml").read_bytes()), yaml.safe_load(text)
        kept = {name: section for name, section in old.items() if name not in new}
        self.write("dq.yml", f"{text}\n{yaml.safe_dump(kept, sort_keys=False) if kept else ''}")

    def check(self, name, text):
        """Runs a file of checks in the project. They may fail, but each must get an answer."""
        self.write(f"queries/{name}", text)
        run = dq_lib.Project().run(f"queries/{name}")
        assert run.results and run.status != "error" and not any(result.empty for result in run), run
        Path(f"queries/{name}").unlink()
        return run
