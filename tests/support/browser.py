"""Headless Chromium for tests. ``tests/conftest.py`` registers this module's fixtures."""

import pytest

from support.programs import require_program

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    """A context of the Chromium on PATH, by preference the headless shell, which takes half the time."""
    path = require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        context = browser.new_context(offline=True)
        context.new_page()  # keeps the window open: creating one costs half as much as loading a report
        yield context
        browser.close()


def _open_page(context, path, errors):
    """Return a blank page that appends to ``errors`` its errors, dialogs and requests for other files."""
    url, page = path.resolve().as_uri(), context.new_page()

    def check_request(request):
        if request.url.partition("#")[0] != url and not request.url.startswith("data:"):
            errors.append(f"request: {request.url}")

    page.on("request", check_request)
    page.on("pageerror", lambda error: errors.append(f"script: {error}"))
    page.on("console", lambda message: message.type == "error" and errors.append(f"console: {message.text}"))
    page.on("dialog", lambda dialog: (errors.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    return page


@pytest.fixture
def open_report(chromium):
    """A function ``open_report(path, width=1280, fragment="")`` that loads a new page and returns it.

    The test fails if such a page logs an error, opens a dialog or requests anything but its own file.
    """
    errors, pages = [], []

    def load_page(path, width=1280, fragment=""):
        pages.append(page := _open_page(chromium, path, errors))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.resolve().as_uri() + fragment)
        return page

    yield load_page
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture(scope="module")
def shared_pages(chromium):
    """A module's pages by path, and the errors that they have logged."""
    return {}, []


@pytest.fixture
def visit_report(chromium, shared_pages):
    """A function ``visit_report(path, fragment="#", width=1366)``: ``open_report`` on a shared page.

    A module loads each file once. The address holds the page's whole state, so a new fragment resets it.
    """
    pages, errors = shared_pages

    def visit_page(path, fragment="#", width=1366):
        if path not in pages:
            pages[path] = _open_page(chromium, path, errors)
            pages[path].goto(path.resolve().as_uri())
        page, size = pages[path], {"width": width, "height": 650}
        if page.viewport_size != size:
            page.set_viewport_size(size)
        page.emulate_media(media="screen")
        page.evaluate("fragment => { scrollTo(0, 0); location.assign(fragment); }", fragment)
        return page

    errors.clear()
    yield visit_page
    assert not errors


def download_file(page, file_name):
    """Click the link of ``page`` to ``file_name``, and return the downloaded bytes."""
    link = page.locator(f'a[download="{file_name}"]')
    link.evaluate("link => link.closest('details')?.setAttribute('open', '')")
    with page.expect_download() as download_info:
        link.click()
    assert download_info.value.suggested_filename == file_name
    return download_info.value.path().read_bytes()


def is_in_viewport(page, selector):
    """Return True if the top of the first match of ``selector`` is in the viewport, below the menu."""
    return page.locator(selector).first.evaluate(
        """element => {
            const {top, height} = element.getBoundingClientRect();
            const menuBottom = document.querySelector("nav").getBoundingClientRect().bottom;
            return height > 0 && menuBottom <= top && top < innerHeight - 20;
        }"""
    )


def get_top(page, selector):
    """Return the distance in pixels from the top of the viewport to the first match of ``selector``."""
    return page.locator(selector).first.evaluate("element => element.getBoundingClientRect().top")


def get_fragment(page):
    """Return the end of the address of ``page``, from the ``#`` on."""
    return page.evaluate("location.hash")


def get_displayed_ids(page):
    """Return the ids of the sentences that the explorer of ``page`` displays."""
    return page.locator(".sentence").evaluate_all("cards => cards.map(card => card.dataset.id)")


def read_table_rows(page, name):
    """Return the rows of the tables called ``name``: the model, and each cell's text by its header."""
    return page.locator(f'table[data-table="{name}"]').evaluate_all(
        """tables => tables.flatMap(table => [...table.tBodies[0].rows].map(row => Object.fromEntries([
            ["model", table.dataset.model],
            ...[...row.cells].map((cell, i) =>
                [table.tHead.lastElementChild.cells[i].textContent, cell.textContent]),
        ])))"""
    )
