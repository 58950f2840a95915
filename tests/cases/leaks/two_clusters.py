"""One exhibit, on the fewest clusters that can be cross-wired."""

import pytest
import test_gallery


@pytest.mark.fleet("bare", workers=1, reconcilers=["gallery.pool_task:Leaky"])
def test_leaks(fleet):
    test_gallery.test_exhibit(fleet, 0, "pool_task")
