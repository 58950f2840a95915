import pytest

from tests.browser import CHROMIUM, browser_tab


@pytest.fixture
def tab():
    if not CHROMIUM:
        pytest.skip("needs chromium on the PATH")
    with browser_tab() as tab:
        yield tab
    assert tab.complaints == []
