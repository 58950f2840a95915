"""The timeline page. Where Chromium is installed, it is drawn."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from harness.bundles.timeline import differences, present
from harness.links.records import Note
from tests.records import bundle_of, change

MARKUP = '</script><img src=x onerror="document.title=1"><!--'
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.shown = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags and self.tags[-1] not in ("script", "style"):
            self.shown.append(data.strip())


def page_with(folder, count):
    changes = [change(2 + n / 100, 2 + n, f"object-{n % 50}", number=str(n)) for n in range(count)]
    marked = [change(1, 1, MARKUP, text=MARKUP), Note(time=0.0, topic="step", text=f"note {MARKUP}")]
    present(bundle_of(folder, [*marked, *changes], message=f"message {MARKUP}"))
    return folder / "timeline.html"


def test_markup_stays_out_of_the_source(tmp_path):
    page = Page(page_with(tmp_path, 1).read_text())

    assert "img" not in page.tags
    assert page.tags.count("script") == 2
    assert f"message {MARKUP}" in page.shown


@pytest.mark.skipif(not BROWSER, reason="needs chromium on the PATH")
def test_a_browser_shows_markup_as_text_and_draws_only_the_start_of_10000_events(tmp_path):
    path = page_with(tmp_path / "bundle", 10_000)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [BROWSER, "--headless", "--disable-gpu", "--no-first-run", *OFFLINE, *as_root]

    drawn = subprocess.run(
        [*command, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )

    page = Page(drawn.stdout)
    assert "img" not in page.tags
    assert {f"ConfigMap default/{MARKUP}", f"note {MARKUP}", "10,003 of 10,003 events"} <= set(page.shown)
    assert 50 < page.tags.count("details") < 500


def test_a_diff_names_conditions_by_type_and_leaves_out_noise():
    old = {"resourceVersion": "1", "conditions": [{"type": "A", "status": "False"}]}
    new = {"resourceVersion": "2", "conditions": [{"type": "B"}, {"type": "A", "status": "True"}]}

    assert list(differences(old, new)) == [
        ("conditions[A].status", '"False"', '"True"'),
        ("conditions[B].type", None, '"B"'),
    ]
