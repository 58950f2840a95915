"""Tests that fail in several ways, for the bundles that they leave. The last one takes its process down."""

import logging
import os
from pathlib import Path

import planted
import pytest
from planted import note, value
from test_claims import test_the_manager_claims_the_order  # noqa: F401

pytestmark = pytest.mark.fleet("bare", workers=1)

MARKUP = "</script><img src=x onerror=alert(1)>"
PASSWORD = "correct horse battery staple"


def test_passes(fleet):
    fleet.manager.create(note("fine"))


def test_leaks_credentials_and_markup(fleet):
    fleet.manager.create(note("password", "Secret", password=PASSWORD))
    fleet.manager.create(note("page", text=MARKUP))
    token = fleet.manager._connection.token
    Path("token").write_text(token)
    logging.getLogger(__name__).warning("logging in with %s and %s", PASSWORD, token)
    with fleet.inject("delay", client="test", seconds=0.01):
        fleet.manager.patch("ConfigMap", "page", {"data": {"text": "plain"}})
    pytest.fail(f"{MARKUP} {fleet.manager.get('Secret', 'password')['data']}")


@pytest.mark.fleet_plan("lost_answer.json")
@pytest.mark.parametrize("mended", [False, True], ids=["racy", "mended"])
def test_pinned(fleet, mended):
    fleet.manager.start(lambda client: planted.LostResponse(client, mended), name="shop")
    fleet.manager.create(note("order"))
    fleet.manager.wait("ConfigMap", "order", lambda order: value(order, "result"))
    assert len(fleet.workers[0].list("ConfigMap", "default")) == 1


@pytest.mark.fleet_plan("lost_answer.json")
def test_pinned_in_vain(fleet):
    fleet.manager.create(note("order"))


def test_dies(fleet):
    fleet.manager.create(note("last-words"))
    fleet.history.changes()
    os._exit(3)
