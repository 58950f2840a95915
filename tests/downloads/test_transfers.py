"""Plain downloads, and the network's troubles: bad answers, hosts that are down, proxies and logins."""

import pytest

from harness import InfrastructureError, InputError
from harness.downloads import transfers
from harness.downloads.mirrors import repository_of, url_of
from harness.downloads.releases import kueue_release
from harness.machine.ports import LOOPBACK, ReservedPort
from tests.downloads.mirror import Files, publish
from tests.downloads.stand_ins import FILES, JOBSET, MANIFESTS, MPI, VERSION

VARIABLES = ["MKHARNESS_MIRROR", "MKHARNESS_REGISTRY"]


def fetch():
    return kueue_release(VERSION, "--kueue")


def assert_is_whole(release):
    assert [each.read_text() for each in (release.manifests, *release.operators)] == list(FILES.values())


@pytest.fixture
def closed():
    """An address that refuses connections."""
    port = ReservedPort()
    yield f"{LOOPBACK}:{port.number}"
    port.release()


@pytest.mark.parametrize("path", [MANIFESTS, JOBSET], ids=["manifests", "CRD"])
def test_a_file_that_is_cut_anywhere_or_is_another_is_refused_and_not_kept(mirror, path):
    mirror.push_release()
    whole = FILES[path].encode()
    cuts = [whole[:end] for end in range(len(whole)) if whole[:end].endswith(b"\n") or end > len(whole) - 20]
    others = [b"", b"<!DOCTYPE html>\n<html>Sign in: here</html>\n", b"\x1f\x8b\xff", FILES[MPI].encode()]

    for content in (*cuts, *others):
        publish(mirror.files.folder, path, content)
        with pytest.raises(InfrastructureError, match=r"cut short, or is another file .*MKHARNESS_MIRROR"):
            fetch()

    publish(mirror.files.folder, path, whole)
    assert_is_whole(fetch())


@pytest.mark.parametrize(
    ("trouble", "problem"),
    [
        (Files.cut, "the download was cut short. Try again"),
        (lambda answer: answer.cut(with_length=False), "does not give its length"),
        (Files.stall, "timed out. Check the network"),
        (lambda answer: answer.send_error(404), "404 Not Found.* pass --kueue-binary"),
    ],
)
def test_a_download_that_breaks_leaves_the_cache_sound(mirror, monkeypatch, trouble, problem):
    mirror.push_release()
    fetch().operators[0].unlink()
    mirror.files.troubles[JOBSET] = trouble

    with monkeypatch.context() as patch:
        if trouble is Files.stall:
            patch.setattr(transfers, "SILENCE_TIMEOUT", 0.2)
        with pytest.raises(InfrastructureError, match=f"cannot fetch the CRDs of JobSet v0.99.0 .*{problem}"):
            fetch()

    mirror.files.troubles.clear()
    assert_is_whole(fetch())


@pytest.mark.parametrize("variable", VARIABLES)
def test_a_host_that_is_down_is_named_without_its_login(mirror, monkeypatch, capsys, closed, variable):
    monkeypatch.setenv(variable, f"http://me:secret@{closed}")

    with pytest.raises(InfrastructureError, match=f"{closed}/.*Connection refused. Check the .*{variable}") as raised:
        fetch()

    assert "secret" not in str(raised.value) + capsys.readouterr().err


def test_a_login_that_cannot_be_sent_is_an_error_of_ours(mirror, monkeypatch):
    monkeypatch.setenv("MKHARNESS_MIRROR", mirror.files.url.replace("//", "//me:\N{EURO SIGN}@"))

    with pytest.raises(InfrastructureError, match=r"login or answer is malformed.*MKHARNESS_MIRROR"):
        fetch()


def test_a_web_server_is_not_taken_for_a_registry(mirror, monkeypatch):
    publish(mirror.files.folder, f"/v2/kueue/kueue/manifests/{VERSION}", b"<html></html>")
    monkeypatch.setenv("MKHARNESS_REGISTRY", mirror.files.url)

    with pytest.raises(InfrastructureError, match=r"does not describe an image.*MKHARNESS_REGISTRY"):
        fetch()


def test_loopback_is_reached_without_the_proxy(mirror, monkeypatch, closed):
    mirror.push_release()
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{closed}")

    assert_is_whole(fetch())


@pytest.mark.parametrize("variable", VARIABLES)
def test_another_host_is_reached_through_the_proxy(mirror, monkeypatch, variable):
    monkeypatch.setenv("HTTPS_PROXY", mirror.files.url.replace("//", "//me:secret@"))
    monkeypatch.setenv(variable, "https://mirror.invalid")

    with pytest.raises(InfrastructureError, match=r"the proxy failed: .*502.*HTTPS_PROXY") as raised:
        fetch()

    assert mirror.asked_for("mirror.invalid:443") == 1
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "value", ["ftp://host", "http://", "http://host:port", "http://me:secret/x@host", "http://me:1#secret@host", "a b"]
)
def test_a_malformed_mirror_is_refused_and_not_repeated(monkeypatch, value):
    for variable, use in zip(VARIABLES, (url_of, repository_of), strict=True):
        monkeypatch.setenv(variable, value)
        with pytest.raises(InputError, match=f"^{variable}: is not an address; write it as") as raised:
            use("public.invalid/path")
        assert "secret" not in str(raised.value)
