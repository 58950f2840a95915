"""Which checks a wait refuses, and what makes the others pass. None of this needs a cluster."""

import contextlib
import functools
import threading
from concurrent.futures import Future

import pytest

from harness import InputError, NotFoundError, dig, is_true
from harness.history.checks.check import Check, NotYet
from harness.history.checks.sources import Sources


class Shelf:
    """It has the lookups of a cluster."""

    def __init__(self, **objects):
        self.objects = objects

    def find(self, kind, name):
        return self.objects.get(name)

    def get(self, kind, name):
        if name not in self.objects:
            raise NotFoundError(404, "NotFound", name)
        return self.objects[name]

    def assert_has(self, name):
        assert name in self.objects


class Asserter:
    def __init__(self, shelf):
        self.shelf = shelf

    def __call__(self):
        assert self.shelf.find("Box", "a")


def has_a(shelf):
    return shelf.find("Box", "a") is not None


def assert_has_a(shelf):
    assert shelf.find("Box", "a")


def size_of_a(shelf):
    box = shelf.find("Box", "a")
    assert box
    return dig(box, "size")


def compare_and_forget(shelf):
    shelf.get("Box", "a")["size"] == 2  # noqa: B015


def passed_through(function):
    @functools.wraps(function)
    def wrapper():
        return function()

    return wrapper


def wrong_checks(shelf):
    async def coroutine():
        return False

    async def async_generator():
        yield False

    def generator():
        yield False

    def compares():
        shelf.get("Box", "a")["size"] == 2  # noqa: B015

    def negates():
        not shelf.find("Box", "a")

    def finds():
        shelf.find("Box", "b")

    def asks_a_helper_of_ours():
        box = shelf.get("Box", "a")
        is_true(box, "Ready")

    def asks_a_predicate():
        has_a(shelf)

    def folds():
        all(shelf.get("Box", name)["size"] == 2 for name in "a")

    def names_its_verdict():
        is_large = shelf.get("Box", "a")["size"] == 2  # noqa: F841

    def drops_it_in_a_helper():
        compare_and_forget(shelf)

    def drops_the_second():
        assert shelf.find("Box", "a")
        shelf.get("Box", "a")["size"] == 2  # noqa: B015

    def only_prints():
        print(shelf.find("Box", "b"))

    def returns_early_with_nothing():
        if shelf.find("Box", "b"):
            return

    def catches_its_assertion():
        try:
            assert shelf.find("Box", "b")
        except AssertionError:
            print("not yet")

    def suppresses_its_assertion():
        with contextlib.suppress(AssertionError):
            assert shelf.find("Box", "b")

    def looks_and_says_yes():
        shelf.find("Box", "b")
        return True

    def gives_up_quietly():
        if shelf.get("Box", "a")["size"] != 2:
            return

    def returns_its_error():
        if not shelf.find("Box", "b"):
            return AssertionError("no box")
        return True

    def says_something_either_way():
        if shelf.find("Box", "b"):
            return "there"
        else:  # noqa: RET505
            return "missing"

    def reads_a_field():
        shelf.get("Box", "a").get("lid", None)

    def never_awaits():
        coroutine()

    done = threading.Event()
    return {name: each for name, each in locals().items() if callable(each) and name != "shelf"} | {
        "a value": False,
        "a lambda of a coroutine": lambda: coroutine(),
        "a partial of a coroutine": functools.partial(coroutine),
        "a decorated coroutine": passed_through(coroutine),
        "a decorated comparison": passed_through(compares),
        "a generator expression": lambda: (shelf.find("Box", name) for name in "b"),
        "a map": lambda: map(bool, [0]),
        "a list of misses": lambda: [shelf.find("Box", name) for name in "ab"],
        "a list of verdicts": lambda: [name in shelf.objects for name in "a"],
        "a dict of verdicts": lambda: {name: name in shelf.objects for name in "b"},
        "a verdict with a message": lambda: (shelf.get("Box", "a")["size"] == 2, "too small"),
        "or, with a constant": lambda: shelf.get("Box", "a")["size"] == 2 or "3",
        "a class": Asserter,
        "an instance": lambda: Asserter(shelf.find("Box", "b") is None),
        "a list of counts": lambda: [shelf.objects["a"]["size"] - 1 for _ in "ab"],
        "a constant": lambda: True,
        "a sentence": lambda: f"the box is {shelf.find('Box', 'b')}",
        "a method that is not called": lambda: done.is_set,
        "an event": lambda: done,
        "a future": lambda: Future(),
        "a condition's status": lambda: {"status": "False"}["status"],
    }


def right_checks(shelf):
    def asserts():
        assert shelf.find("Box", "a")

    def asserts_through_a_helper():
        assert_has_a(shelf)

    def asserts_through_a_method_in_a_loop():
        for each in [shelf]:
            each.assert_has("a")

    def looks_up():
        shelf.get("Box", "a")

    def looks_up_and_says_yes():
        shelf.get("Box", "a")
        return True

    def raises():
        if not shelf.find("Box", "a"):
            raise AssertionError("not yet")

    def returns_what_it_found():
        return shelf.find("Box", "a")

    def returns_a_pair_once_found():
        if box := shelf.find("Box", "a"):
            return box, box.get("lid")
        return None

    def says_yes_or_nothing():  # noqa: RET503
        if shelf.find("Box", "a"):
            return True

    def notes_what_it_saw():
        box = shelf.find("Box", "a")
        seen.append(box)
        assert box

    def asserts_through_a_helper_that_also_returns():
        size_of_a(shelf)

    def leaves_early_or_asserts():
        if shelf.find("Box", "b"):
            return
        assert shelf.find("Box", "a")

    def catches_something_else():
        with contextlib.suppress(KeyError):
            assert shelf.find("Box", "a")

    seen = []
    return {name: each for name, each in locals().items() if callable(each) and name != "shelf"} | {
        "a predicate": lambda: has_a(shelf),
        "a lambda of a helper that asserts": lambda: assert_has_a(shelf),
        "a partial that asserts": functools.partial(assert_has_a, shelf),
        "a method that asserts": functools.partial(shelf.assert_has, "a"),
        "an object that asserts": Asserter(shelf),
        "a decorated assertion": passed_through(asserts),
        "a filtered list": lambda: [name for name in "ab" if shelf.find("Box", name)],
        "a list of lookups": lambda: [shelf.get("Box", name) for name in "a"],
        "a pair of lookups": lambda: (shelf.get("Box", "a"), shelf.get("Box", "a")),
        "a field": lambda: dig(shelf.find("Box", "a"), "size"),
        "an object with false fields": lambda: shelf.find("Box", "a"),
        "the second lambda on its line": [lambda: True, lambda: has_a(shelf)][1],
    }


@pytest.fixture(scope="module")
def sources():
    return Sources()


@pytest.mark.parametrize("name", wrong_checks(Shelf()))
def test_a_check_that_cannot_be_false_is_refused(sources, name):
    check = wrong_checks(Shelf(a={"size": 1}))[name]

    with pytest.raises(InputError, match=r"^the check.*; \w"):
        Check(check, sources).passing()


@pytest.mark.parametrize("name", right_checks(Shelf()))
def test_an_honest_check_passes_once_it_holds_and_not_before(sources, name):
    shelf = Shelf()
    check = Check(right_checks(shelf)[name], sources)

    with pytest.raises(NotYet):
        check.passing()
    shelf.objects["a"] = {"size": 1, "open": False, "lid": None}
    check.passing()


def test_a_list_that_something_else_fills_may_hold_anything(sources):
    answers = [None, False]

    assert Check(lambda: answers, sources).passing() == answers


def test_a_check_with_no_source_must_give_its_verdict(sources):
    made = {}
    exec("def silent(): pass\ndef speaks(): return 1", made)

    assert Check(made["speaks"], sources).passing() == 1
    with pytest.raises(NotYet, match="source cannot be read"):
        Check(made["silent"], sources).passing()
