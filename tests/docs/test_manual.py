"""The manual is followed as it is written, so it cannot go stale."""

import re

import pytest

from tests.docs.examples import PAGES, entry, examples
from tests.docs.pages import prepare
from tests.docs.unrun import UNRUN, validate

_LANGUAGES = ("sh", "text", "python", "yaml", "json", "sql")


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))])
def test_each_example_runs_or_is_listed(page, reader, tmp_path):
    found, unrun, special = list(examples(page)), UNRUN.get(page, {}), prepare(page, reader)
    assert [words for words in (*unrun, *special) if not any(words in each.text for each in found)] == []
    for example in found:
        try:
            if entry(unrun, example):
                validate(example, tmp_path)
            else:
                assert example.language in _LANGUAGES, "Fence it with its language, or list it in unrun.py."
                (entry(special, example) or getattr(reader, example.language))(reader.local(example.text))
        except BaseException as error:
            error.add_note(f"In the example at {example}")
            raise


@pytest.mark.parametrize(
    "text",
    ["https://hooks.slack.com/T", "postgresql://dq@db/shop", "carbon.example.com:2003", "--out /srv/a", "s3://bucket"],
)
def test_no_example_runs_with_an_outside_address(reader, monkeypatch, text):
    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    with pytest.raises(AssertionError):
        reader.local(text)


def anchors(path):
    prose = re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


def links(page):
    found = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links(PAGES[page]):
        assert target.exists() and (not anchor or anchor in anchors(target)), (target.name, anchor)


def test_the_readme_lists_every_page():
    assert {target.name for target, _ in links(PAGES["README.md"])} | {"README.md"} >= PAGES.keys()
