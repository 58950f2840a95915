"""How long the failure page takes to open, for a short run and a long one."""

import json
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from harness.bundles.bundle import HISTORY, open_bundle
from harness.bundles.formats import write_document
from harness.bundles.page.presenting import present
from harness.paths import MANIFEST
from tests.bench.runs import CASE, metered, row
from tests.browser import CHROMIUM, browser_tab

_SIZES = (5_000, 50_000)


def page(options, boot, *, on_kueue):
    """Both are the start of one real run with many jobs. They take turns, each in a new tab."""
    if not CHROMIUM:
        print("The page is not measured: there is no chromium on the PATH.")
        return
    with TemporaryDirectory() as folder, browser_tab() as tab:
        metered(f"{CASE}page", f"--fleet-artifacts={folder}", "--fleet-timeout=300", *options, fails=True)
        [whole] = Path(folder).glob(f"*/{MANIFEST}")
        pages = [_page_of_the_start(open_bundle(whole.parent), size) for size in _SIZES]
        times = [[], []]
        for side in (0, 1) * 10:
            tab.page.goto("about:blank")
            began = time.monotonic()
            tab.do("goto", pages[side].as_uri())
            times[side].append(1000 * (time.monotonic() - began))
    yield row("The failure page opens, with 50,000 events", median(times[1]), "ms", median(times[0]), "5,000", 2)


def _page_of_the_start(bundle, size):
    lines = (bundle.folder / HISTORY).read_text().splitlines(keepends=True)
    assert len(lines) >= size, f"the run has only {len(lines)} events"
    (folder := bundle.folder / str(size)).mkdir()
    (folder / HISTORY).write_text("".join(lines[:size]))
    ended = json.loads(lines[size - 1])["time"]
    write_document(bundle.manifest.model_copy(update={"events": size, "ended": ended}), folder / MANIFEST)
    present(open_bundle(folder))
    return folder / "timeline.html"
