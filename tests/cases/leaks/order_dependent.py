"""The victim fails only after both culprits."""

import pytest

pytestmark = pytest.mark.xdist_group("here")
done = set()


@pytest.mark.parametrize("name", ["first culprit", "bystander", "second::culprit@x"])
def test_earlier(name):
    done.add(name)


def test_victim():
    assert not {"first culprit", "second::culprit@x"} <= done


def test_always_fails():
    raise AssertionError
