"""Taking the manager out of an image in a real registry."""

import base64
import json
from tarfile import DIRTYPE, LNKTYPE, SYMTYPE

import pytest

from harness import InfrastructureError, InputError
from harness.downloads.layers import copy_out, places_of
from harness.downloads.releases import kueue_release, this_platform
from harness.planes.pki import Authority
from tests.downloads.mirror import DOCKER, OCI, Files, layer, running_registry, serving_files
from tests.downloads.stand_ins import IMAGE, MANAGER, OTHER_PLATFORM, VERSION

# The bcrypt hash of "p@ss".
HTPASSWD = "me:$2b$04$rhyMaT6XAdcDWlEYYB.W.OadzP2/oF.if0r0fEET6HjgnNtOb.eKm\n"


def manager():
    return kueue_release(VERSION, "--kueue").binary.read_bytes()


@pytest.mark.parametrize(
    ("types", "compression"), [(OCI, "plain"), (OCI, "gzip"), (OCI, "zstd"), (DOCKER, "gzip")], ids=range(4)
)
def test_this_platforms_entrypoint_comes_from_the_last_layer_that_has_it(mirror, types, compression):
    layers = [layer({"bin/kueue": b"old"}), layer({"./bin/kueue": MANAGER}, compression), layer({"manager": b"no"})]
    mirror.push(*layers, types=types, process={"Entrypoint": ["kueue", "--flag"], "Env": ["PATH=/sbin:/bin"]})

    assert manager() == MANAGER
    assert mirror.asked_for("pull") == 1, "one token serves the whole pull"
    assert not any("Authorization" in headers for _, headers in mirror.blobs.requests)


def test_a_registry_with_a_login_a_path_and_no_index(mirror, tmp_path, monkeypatch, capsys):
    (tmp_path / "htpasswd").write_text(HTPASSWD)
    mirror.registry.push_one(f"proxy/{IMAGE}", VERSION, this_platform(), [layer({"manager": MANAGER})])
    auth = {"htpasswd": {"realm": "mirror", "path": str(tmp_path / "htpasswd")}}

    with running_registry(tmp_path / "mirror", auth=auth) as private:
        monkeypatch.setenv("MKHARNESS_REGISTRY", f"me:wr0ng@{private.host}/proxy")
        with pytest.raises(InfrastructureError, match=r"401 Unauthorized.*login.*MKHARNESS_REGISTRY") as raised:
            manager()
        monkeypatch.setenv("MKHARNESS_REGISTRY", f"me:p%40ss@{private.host}/proxy")
        assert manager() == MANAGER

    assert "me:" not in str(raised.value) + capsys.readouterr().err


def test_a_registrys_certificate_must_be_trusted(mirror, tmp_path, monkeypatch):
    mirror.push_release()
    issued = Authority("mirror").issue(tmp_path / "tls")
    tls = {"certificate": str(issued.cert), "key": str(issued.key)}

    with running_registry(tmp_path / "mirror", tls=tls) as secure:
        monkeypatch.setenv("MKHARNESS_REGISTRY", f"https://{secure.host}")
        with pytest.raises(InfrastructureError, match=r"certificate verify failed.*REQUESTS_CA_BUNDLE"):
            manager()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(issued.ca))
        assert manager() == MANAGER


def test_a_registry_may_send_every_request_on_to_another(mirror, monkeypatch):
    def redirect(answer):
        answer.send_response(307)
        answer.send_header("Location", f"http://{mirror.registry.host}{answer.path}")
        answer.end_headers()

    mirror.push_release()
    with serving_files(mirror.files.folder) as front:
        front.troubles[""] = redirect
        monkeypatch.setenv("MKHARNESS_REGISTRY", front.url)

        assert manager() == MANAGER


def test_logins_in_the_users_home_are_left_alone(mirror, tmp_path, monkeypatch):
    mirror.push_release()
    (home := tmp_path / "home" / ".docker").mkdir(parents=True)
    login = {"auths": {mirror.registry.host: {"auth": base64.b64encode(b"me:secret").decode()}}}
    (home / "config.json").write_text(json.dumps(login))
    (home.parent / ".netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("HOME", str(home.parent))

    assert manager() == MANAGER

    assert not any("Authorization" in headers for _, headers in mirror.blobs.requests + mirror.files.requests)
    assert sorted(each.name for each in home.parent.rglob("*")) == [".docker", ".netrc", "config.json"]


@pytest.mark.parametrize("part", ["manifest", "config", "layer"])
def test_a_part_with_another_digest_is_refused_and_not_kept(mirror, part):
    image = mirror.push(layer({"manager": MANAGER}, "plain"))
    stored = mirror.registry.file_of({"manifest": image, "config": image["config"], "layer": image["layers"][0]}[part])
    right = stored.read_bytes()
    stored.write_bytes(right.replace(b" ", b"\t", 1))

    with pytest.raises(InfrastructureError, match=r"its digest is sha256:\w+, and should be .*MKHARNESS_REGISTRY"):
        manager()

    stored.write_bytes(right)
    assert manager() == MANAGER


@pytest.mark.parametrize(
    ("trouble", "problem"),
    [
        (Files.cut, "was cut short"),
        (lambda answer: answer.cut(with_length=False), "its digest is"),
        (lambda answer: answer.send_error(404), "404 Not Found"),
        (lambda answer: answer.send_error(503), "503 Service Unavailable. Try again later"),
    ],
)
def test_a_layer_that_does_not_come_is_asked_for_once(mirror, trouble, problem):
    path = mirror.path_of(mirror.push_release()["layers"][-1])
    mirror.blobs.troubles[path] = trouble

    with pytest.raises(InfrastructureError, match=problem):
        manager()

    assert mirror.asked_for(path) == 1
    mirror.blobs.troubles.clear()
    assert manager() == MANAGER


@pytest.mark.parametrize("has_index", [True, False])
def test_an_image_that_lacks_this_platform_names_those_that_it_has(mirror, has_index):
    layers = [layer({"manager": MANAGER})]
    if has_index:
        mirror.registry.push(IMAGE, VERSION, {OTHER_PLATFORM: layers, "unknown/unknown": layers})
    else:
        mirror.registry.push_one(IMAGE, VERSION, OTHER_PLATFORM, layers)

    with pytest.raises(InputError, match=f"not built for {this_platform()}, only for {OTHER_PLATFORM}; .*-binary"):
        manager()


@pytest.mark.parametrize(
    ("content", "process", "error", "problem"),
    [
        (layer({"manager": MANAGER}), {}, InputError, "has no entrypoint"),
        (layer({"other": MANAGER}), None, InputError, "runs /manager, which is no file in it"),
        (layer({"manager": b""}), None, InputError, "does not list its Go modules"),
        (("gzip", b"no archive"), None, InfrastructureError, "not a whole tar archive"),
    ],
    ids=["no entrypoint", "no file", "no build info", "no archive"],
)
def test_an_image_that_is_not_kueues_is_refused(mirror, content, process, error, problem):
    mirror.push(content, process=process)

    with pytest.raises(error, match=problem):
        manager()


@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({"app/other": b""}, b"lower"),
        ({"app": (DIRTYPE, "")}, b"lower"),
        ({"app/.wh.run": b""}, None),
        ({".wh.app": b""}, None),
        ({"app/.wh..wh..opq": b""}, None),
        ({"app/run": b"upper", "app/.wh..wh..opq": b""}, b"upper"),
        ({"app": b"a file now"}, None),
        ({"app/run": (DIRTYPE, "")}, None),
        ({"real": b"upper", "app/run": (SYMTYPE, "../real")}, b"upper"),
        ({"real": b"upper", "app/run": (LNKTYPE, "real")}, b"upper"),
        ({"opt/run": b"upper", "app": (SYMTYPE, "/opt")}, b"upper"),
        ({"app/run": (SYMTYPE, "run")}, None),
        ({"app/run": (SYMTYPE, __file__)}, None),
        ({"../app/run": b"upper"}, b"upper"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_layers_are_laid_over_each_other(tmp_path, upper, expected):
    layers, target = [tmp_path / "lower", tmp_path / "upper"], tmp_path / "out"
    for path, entries in zip(layers, [{"app/run": b"lower"}, upper], strict=True):
        path.write_bytes(layer(entries)[1])

    is_found = copy_out(layers, places_of("./run", {"WorkingDir": "/app"}), target)

    assert (target.read_bytes() if is_found else None) == expected
    assert set(tmp_path.iterdir()) <= {*layers, target}
