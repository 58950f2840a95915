"""Each test has a working folder of its own."""

import pytest

from harness.paths import cache_folder


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The working folder, with a cache of its own that shares the programs."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "binaries").symlink_to(cache_folder("binaries"))
    monkeypatch.setenv("MKHARNESS_CACHE", str(cache))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("MKHARNESS_MIRROR", "MKHARNESS_REGISTRY"):
        monkeypatch.delenv(name, raising=False)
    (folder := tmp_path / "-my project, 100%").mkdir()
    monkeypatch.chdir(folder)
    return folder
