"""What is taken out of kept files, and what is left alone."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, strategies

from harness.history.credentials import CredentialListener
from harness.history.scrubbed_file import ScrubbedFile
from harness.history.scrubbing import WITHHELD, Scrubber
from harness.links.records import parse_request


def knowing(*values):
    scrubber = Scrubber(public=["manager", "worker1"])
    for value in values:
        scrubber.learn(value.encode())
    return scrubber


@given(strategies.text(min_size=1).map("Zq7{}x9Kw".format))
def test_a_value_goes_however_it_is_quoted(value):
    scrubber = knowing(value)
    shown = [value, repr(value), repr(value.encode()), json.dumps(value), json.dumps(repr(value)), quote(value)]

    assert [each for each in map(scrubber.text, shown) if "Zq7" in each or "x9Kw" in each] == []


@given(strategies.binary(min_size=6), strategies.binary(max_size=5), strategies.binary(max_size=5))
def test_a_value_goes_from_inside_longer_base64(value, before, after):
    scrubber = Scrubber()
    scrubber.learn(value := b"<" + value + b">")

    assert WITHHELD in scrubber.text(base64.b64encode(before + value + after).decode())


@pytest.mark.parametrize(
    ("value", "text", "left"),
    [
        ("user: ada\npassword: tangerine\n", "user: ada has tangerine", "user: ada has (withheld)"),
        ('{"auths": {"x": {"auth": "dGFuZ2VyaW5l"}}}', "sent dGFuZ2VyaW5l", "sent (withheld)"),
        ("postgres://ada:tangerine@db/shop", "tried tangerine", "tried (withheld)"),
        ("first-line\nsecond-line", "E  first-line\nE  second-line", "E  (withheld)\nE  (withheld)"),
        ("a very long pass phrase indeed", "assert 'a very lo...se indeed'", "assert '(withheld)...(withheld)'"),
        ("true", "true is dHJ1ZQ==", "true is (withheld)"),
        ("worker1", "on worker1", "on worker1"),
        ("apiVersion: v1\nkind: Config\n", "apiVersion: v1", "apiVersion: v1"),
    ],
)
def test_the_parts_of_a_value(value, text, left):
    assert knowing(value).text(text) == left


def test_an_object_keeps_its_fields_its_identity_and_its_times():
    metadata = {"name": "tangerine", "resourceVersion": "123456", "creationTimestamp": "2001-02-03T04:05:06.123456Z"}
    obj = {"kind": "ConfigMap", "metadata": metadata, "status": {"clusterName": "worker1", "count": 123456}}
    scrubber = knowing("tangerine", "123456", "worker1", "status", "ConfigMap")

    scrubbed = scrubber.object({**obj, "data": {"name": "a tangerine", "tangerine": "123456"}})

    assert scrubbed == {**obj, "data": {"name": "a (withheld)", "(withheld)": "(withheld)"}}


def test_a_secret_that_is_refused_is_heard_of_too():
    scrubber = Scrubber()
    body = {"stringData": {"a": "tangerine", "b": 3}, "data": {"c": "not encoded!", "d": "Y2xlbWVudGluZQ=="}}

    request = parse_request("test", "manager", "POST", "/api/v1/namespaces/default/secrets")
    CredentialListener(scrubber).overhear(request, json.dumps(body).encode())

    assert scrubber.text("tangerine not encoded! clementine") == " ".join([WITHHELD] * 3)


def test_a_value_that_was_written_before_it_became_a_secret_goes_at_once(tmp_path):
    scrubber = Scrubber()
    file = ScrubbedFile(tmp_path / "log", scrubber)
    file.append(lambda: scrubber.text("made tangerine\n").encode())

    scrubber.learn(b"tangerine")
    file.append(lambda: b"stored it\n")

    assert file.path.read_text() == "made (withheld)\nstored it\n"
    file.close()


def test_a_file_that_could_not_be_written_is_made_whole_when_it_can_be(tmp_path):
    (tmp_path / "logs").touch()
    file = ScrubbedFile(tmp_path / "logs" / "log", Scrubber())
    file.append(lambda: b"early\n")
    assert file.trouble

    (tmp_path / "logs").unlink()
    file.close()

    assert (file.trouble, file.path.read_text()) == (None, "early\n")
