"""`make docs`: write the pages of the manual that come from the source."""

from tests.reference_pages.pages import PAGES, text_of

for page in PAGES:
    page.write_text(text_of(page), "utf-8")
    print(f"Wrote docs/{page.name}")
