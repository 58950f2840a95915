import pytest

from harness import Watch

seen = []


class Answerer:
    """It gives up for good on a conflict."""

    def __init__(self, client):
        self.client = client
        self.tried = False

    def watches(self):
        return [Watch("ConfigMap")]

    def reconcile(self, key):
        if key.name == "question" and not self.tried:
            self.tried = True
            self.client.patch("ConfigMap", "question", {"data": {"answer": "yes"}})


def ask(cluster):
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "question"}})
    return cluster.wait("ConfigMap", "question", lambda obj: "data" in obj, timeout=2)["data"]["answer"]


with_answerer = pytest.mark.fleet("bare", workers=1, reconcilers=[{"factory": Answerer, "clusters": "manager"}])


@with_answerer
def test_answered(fleet):
    assert ask(fleet.manager) == "yes"


@with_answerer
def test_refused(fleet):
    assert ask(fleet.manager) == "no"


def test_culprit():
    seen.append(1)


def test_victim():
    assert not seen
