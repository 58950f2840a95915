import os

import pytest

from tests.downloads.stand_ins import running_mirror


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """Takes the place of every public host, with an empty cache and no proxy."""
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with running_mirror(tmp_path / "mirror") as mirror:
        monkeypatch.setenv("MKHARNESS_REGISTRY", mirror.registry.host)
        monkeypatch.setenv("MKHARNESS_MIRROR", mirror.files.url)
        monkeypatch.setenv("MKHARNESS_CACHE", str(tmp_path / "cache"))
        yield mirror
