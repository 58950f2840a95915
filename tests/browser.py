"""Headless Chromium, for the tests of the pages and for `make bench`."""

import base64
import gzip
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Tab:
    """Each action returns once the page has drawn what its address then says."""

    def __init__(self, page):
        self.page, self.complaints = page, []
        page.on("console", lambda message: self.complaints.append(message.text))
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("request", lambda it: it.url.startswith(("file:", "data:")) or self.complaints.append(it.url))

    def open(self, path, address=""):
        self.page.goto("about:blank")
        self.do("goto", path.as_uri() + address)

    def do(self, action, *arguments):
        getattr(self.page.keyboard if action == "press" else self.page, action)(*arguments)
        self.page.wait_for_function("() => document.body.dataset.drawn === location.hash")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def rows(self):
        """All that the list has, though only those on the screen exist."""
        size = self.page.viewport_size
        self.page.set_viewport_size({"width": size["width"], "height": 30_000})
        count = int(self.texts("#count")[0].split()[0].replace(",", ""))
        self.page.wait_for_function("count => document.querySelectorAll('.row').length === count", arg=count)
        rows = self.page.eval_on_selector_all(".row", "rows => rows.map(row => row.innerText.replaceAll('\\n', ' '))")
        self.page.set_viewport_size(size)
        return rows


@contextmanager
def browser_tab():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE) as browser,
    ):
        context = browser.new_context(viewport={"width": 1400, "height": 900})
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield Tab(context.new_page())


def text_of(path):
    """A file's text, and with it whatever a page holds packed."""
    text = path.read_text(errors="replace")
    packed = re.findall(r'type="application/gzip">([^<]*)<', text)
    return "\n".join([text, *(gzip.decompress(base64.b64decode(each)).decode() for each in packed)])
