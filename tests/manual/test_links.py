"""Every link in the manual, and every reference to the manual in the source, resolves."""

import re

import pytest

from support.studies import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")])


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def list_anchors(page):
    """Return the anchors that GitHub derives from the section titles of ``page``."""
    titles = re.findall(r"^#+ (.*)", read_prose(page), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def is_valid_link(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


def list_links(page):
    return re.findall(r"\]\((?!https?:)([^)]*)\)", read_prose(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_page_links_resolve(page):
    assert [link for link in list_links(page) if not is_valid_link(link, page)] == []


def test_readme_links_to_every_page():
    linked = {CHECKOUT / link.partition("#")[0] for link in list_links(CHECKOUT / "README.md")}
    assert set(CHECKOUT.glob("docs/**/*.md")) - linked == set()


def test_manual_references_in_the_source_resolve():
    files = [CHECKOUT / name for name in ("config.yaml", "Makefile", "Snakefile", "pyproject.toml")]
    for directory in ("src", "workflow", "scripts"):
        files += [file for file in (CHECKOUT / directory).rglob("*.*") if file.suffix != ".pyc"]
    texts = [file.read_text("utf-8", errors="replace") for file in files if file.is_file()]
    referenced_links = {
        link for text in texts for link in re.findall(r"\bdocs/[\w/-]+\.md(?:#[\w-]+)?", text)
    }
    assert referenced_links
    assert [
        link for link in sorted(referenced_links) if not is_valid_link(link, CHECKOUT / "README.md")
    ] == []
