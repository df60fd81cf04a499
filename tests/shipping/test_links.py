"""Every link of the manual leads somewhere, and every source path that it names exists."""

import re

import pytest
from harness import ROOT

pytestmark = pytest.mark.host_only("it runs none of the sandbox")

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "SECURITY.md", *MANUAL]
SOURCE_FOLDERS = "base|contrib|docs|examples|guards|include|packaging|policy|rewriter|sandboxd|scripts|tests"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def exists(path):
    """A word in capitals, as in arch/CPU/, stands for any name."""
    return any(ROOT.glob(re.sub(r"\b[A-Z]{3,}\b", "*", path)))


@each_page
def test_links_and_anchors_exist(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links(page) if anchor and anchor not in anchors(file)] == []


@each_page
def test_source_paths_exist(page):
    paths = re.findall(rf"(?<=[` ])(?:{SOURCE_FOLDERS})/[\w./*-]*(?<!\.)", page.read_text())
    assert [path for path in paths if not exists(path)] == []


@each_page
def test_source_files_named_without_their_folder_exist(page):
    sources = [str(file) for folder in SOURCE_FOLDERS.split("|") for file in (ROOT / folder).rglob("*")]
    names = re.findall(r"`([a-z0-9_/]+\.(?:c|h|S|ld|txt|py))`", prose(page))
    assert [name for name in names if not any(source.endswith(f"/{name}") for source in sources)] == []


def test_the_readme_links_to_every_page():
    assert set(MANUAL) - {file for file, _ in links(ROOT / "README.md")} == set()
