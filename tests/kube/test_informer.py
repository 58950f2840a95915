"""What an informer's owner hears of its errors."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.kube.informer import Informer
from harness.kube.resources import CONFIG_MAP
from tests.objects import config_map

pytestmark = pytest.mark.fleet(topology="bare")


@pytest.mark.parametrize(("code", "times", "heard"), [(429, 10, []), (429, 11, [429, 429]), (500, 1, [500, 500])])
def test_it_hides_as_much_throttling_of_each_request_as_client_go_does(fleet, code, times, heard, monkeypatch):
    monkeypatch.setattr("harness.kube.informer._LONGEST_PAUSE", 0.01)
    informer, errors = Informer(fleet.manager, CONFIG_MAP), []
    informer.on_health(lambda: errors.append(informer.last_error))
    faults = [fleet.inject("answer", client="test", verb=verb, code=code, times=times) for verb in ("list", "watch")]

    with ThreadPoolExecutor(1) as threads:
        threads.submit(informer.run)
        try:
            faults[1].wait_hit(times)
            fleet.manager.create(config_map("a"))
            fleet.eventually(lambda: informer.find("default", "a"))
            assert [each.code for each in errors if each] == heard
        finally:
            informer.stop()
