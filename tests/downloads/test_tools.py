"""Choosing kustomize and Helm."""

import subprocess

import pytest

from harness import InfrastructureError
from harness.downloads.binaries import pin_table
from harness.downloads.tools import tool_path

TOOLS = ["kustomize", "helm"]


@pytest.mark.parametrize("tool", TOOLS)
def test_the_pinned_program_wins_over_the_path_and_needs_nothing_else(tool, tmp_path, monkeypatch):
    (tmp_path / tool).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    said = subprocess.check_output([tool_path(tool), "version"], env={"HOME": str(tmp_path)}, text=True)

    assert f"v{pin_table()['linux-64']['tools'][tool]['version']}" in said


@pytest.mark.parametrize("tool", TOOLS)
def test_a_machine_with_no_pin_uses_the_path_or_is_told_what_to_install(tool, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfrastructureError, match=rf"(?i)no {tool} is pinned for darwin-arm64.*Install {tool} \d"):
        tool_path(tool, "darwin-arm64")

    (tmp_path / tool).touch(0o755)

    assert tool_path(tool, "darwin-arm64") == tmp_path / tool


def test_a_failed_download_has_a_remedy_that_fits(tmp_path, monkeypatch):
    monkeypatch.setenv("MKHARNESS_CHANNEL", (tmp_path / "no-channel").as_uri())
    monkeypatch.setenv("MKHARNESS_CACHE", str(tmp_path / "cache"))

    with pytest.raises(InfrastructureError, match=r"(?s)cannot fetch kubernetes-helm.*`helm template`") as raised:
        tool_path("helm")

    assert "KUBEBUILDER_ASSETS" not in str(raised.value)
