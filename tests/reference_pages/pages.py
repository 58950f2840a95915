"""Which pages are generated, and by what."""

from pathlib import Path

from tests.inner import ROOT
from tests.reference_pages.api_page import api_page
from tests.reference_pages.options_page import options_page

PAGES = {ROOT / "docs" / "api.md": api_page, ROOT / "docs" / "options.md": options_page}
_NOTICE = "`make docs` makes this page from the source, so do not edit it by hand."


def text_of(page: Path) -> str:
    return "\n\n".join([_NOTICE, *PAGES[page]()]) + "\n"
