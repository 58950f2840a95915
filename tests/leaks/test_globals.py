"""The search through a user's globals. It needs no cluster: a token stands for all that belongs to a test."""

import sys
import textwrap
from types import ModuleType

import pytest

from harness.leaks.belongings import Belongings
from harness.leaks.findings import is_allowed
from harness.leaks.residue import Globals
from harness.leaks.scope import Scope
from harness.leaks.walk import MOST_PER_GLOBAL, walk

PRELUDE = "import collections, contextvars, dataclasses, functools, logging, re, threading, types, weakref\n"


@pytest.fixture
def module(monkeypatch):
    def make(name, source="", folder="/checkout"):
        made = ModuleType(name)
        made.__file__ = f"{folder}/{name}.py"
        monkeypatch.setitem(sys.modules, name, made)
        exec(PRELUDE + textwrap.dedent(source), vars(made))
        return made

    return make


def residue_of(made, action):
    belongings = Belongings()
    belongings.names, belongings.texts = {"train", "worker1"}, {"s3cret": "the token"}
    watched = Globals(Scope([made.__name__]))
    exec(action.replace("TOKEN", "'s3cret'"), vars(made))
    return [finding.text for finding in watched.residue(belongings)]


@pytest.mark.parametrize(
    ("source", "action", "path"),
    [
        ("", "fresh = TOKEN", "fresh"),
        ("class A:\n class B: pass", "A.B.kept = [(1, TOKEN)]", "A.B.kept[0][1]"),
        ("class A: __slots__ = ('slot',)\na = A()", "a.slot = TOKEN", "a.slot"),
        ("def f(*, memo={}): pass", "f.__kwdefaults__['memo'][1] = TOKEN", "f<default memo>[1]"),
        ("def f(): pass", "f.last = TOKEN", "f.last"),
        ("@functools.lru_cache(8)\ndef f(x): pass", "f(TOKEN)", "f<functools cache>"),
        ("", "f = functools.partial(print, TOKEN)", "f.args[0]"),
        ("local = threading.local()", "local.value = TOKEN", "local.value"),
        ("var = contextvars.ContextVar('var')", "var.set(TOKEN)", "var.get()"),
        ("state = types.SimpleNamespace()", "state.token = TOKEN", "state.token"),
        ("loop = []; loop.append(loop)", "loop.append(TOKEN)", "loop[1]"),
    ],
)
def test_what_is_held_is_named_by_its_path(module, source, action, path):
    assert residue_of(module("mine", source), action) == [f"mine.{path} still holds the token"]


@pytest.mark.parametrize(
    ("source", "action", "change"),
    [
        ("d = {}", "d['train'] = 3", "d['train'] was added"),
        ("d = {}", "d['default/train'] = 3", "d['default/train'] was added"),
        ("d = {}", "d['ready'] = True", "d['ready'] was added"),
        ("d = {'calls': 0}", "d['calls'] += 1", "d['calls'] was replaced"),
        ("d = {'a': 0}", "d.clear()", "d['a'] was removed"),
        ("d = {'a': []}", "d['a'].append(1)", "d['a'] went from 0 to 1 items"),
        ("d = collections.Counter()", "d['calls'] += 1", "d['calls'] was added"),
        ("s = set()", "s.add('x')", "s gained 'x'"),
        ("q = collections.deque([1], 1)", "q.append(2)", "q[0] was replaced"),
        ("items = []", "items = [1]", "items went from 0 to 1 items"),
    ],
)
def test_a_changed_container_is_named(module, source, action, change):
    assert residue_of(module("mine", source), action) == [f"mine.{change}"]


@pytest.mark.parametrize(
    ("source", "action"),
    [
        ("log = logging.getLogger('mine')", "log.isEnabledFor(10); log.getChild(TOKEN)"),
        ("patterns = {}", "patterns['word'] = re.compile('[a-z]+')"),
        ("units = {}", "units['Gi'] = (2**30, 'gibibyte')"),
        ("@functools.cache\ndef schema(name): return {'type': name}", "schema('train')"),
        ("table = None", "table = {'cpu': [1, 2]}"),
        ("registry = []", "registry.append(type('Plugin', (), {}))"),
        ("d = {'a': 1}", "d['b'] = []; del d['b']"),
        ("held = weakref.WeakValueDictionary()", "held['train'] = threading.Event"),
        ("", "import colorsys"),
    ],
)
def test_ordinary_code_is_left_alone(module, source, action):
    assert residue_of(module("mine", source), action) == []


def test_none_of_the_users_code_is_run(module):
    source = """
        def boom(*_): raise SystemExit
        class Touchy(dict):
            __getattr__ = __getattribute__ = __repr__ = __iter__ = __len__ = __eq__ = __bool__ = items = boom
            state = property(boom)
        touchy = Touchy()
        """

    assert residue_of(module("mine", source), "touchy[1] = TOKEN") == ["mine.touchy[1] still holds the token"]


def test_a_wider_fixture_excuses_its_own_changes_and_no_others(module):
    mine = module("mine", "early, wide, rebound = [], [], []")
    watched = Globals(Scope(["mine"]))

    mine.early.append(1)
    with watched.excusing():
        mine.wide.append(1)
        mine.rebound = [1]

    assert [each.text for each in watched.residue(Belongings())] == ["mine.early went from 0 to 1 items"]


def test_a_module_of_the_checkout_is_followed_and_an_installed_one_is_not(module):
    module("helpers", "def helper(): pass")
    module("library", "def tool(): pass", folder="/venv/site-packages")
    module("mine", "from helpers import helper\nfrom library import tool")

    assert list(Scope(["mine"]).modules()) == ["helpers", "mine"]


def test_the_work_does_not_grow_with_unrelated_packages(module):
    def calls_for(size):
        for number in range(size):
            module(f"library{number}", f"table = {{n: [n] for n in range({size})}}\ndef tool(): pass", "/site-packages")
        mine = module("mine", "import library0\nfrom library0 import tool\nd = {}")
        calls = []
        sys.setprofile(
            lambda frame, event, _: event == "call" and "leaks" in frame.f_code.co_filename and calls.append(1)
        )
        try:
            residue_of(mine, "pass")
        finally:
            sys.setprofile(None)
        return len(calls)

    assert calls_for(200) == calls_for(1) > 0


def test_a_huge_or_deep_global_is_searched_only_so_far(module):
    mine = module("mine", "wide = [[n] for n in range(20_000)]\ndeep = []\nfor _ in range(20_000): deep = [deep]")

    assert sum(1 for _ in walk({"mine": mine})) < 2 * MOST_PER_GLOBAL + 100


@pytest.mark.parametrize("package", ["pydantic", "jinja2", "urllib3", "yaml", "tenacity", "cryptography"])
def test_any_real_package_can_be_searched(package):
    scope = Scope()
    scope.include(__import__(package))

    assert package in scope.modules()
    assert list(Globals(scope).residue(Belongings())) == []


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        ("pkg.mod.Reconciler._cache['train']", True),
        ("pkg.mod.Reconciler._cache", True),
        ("pkg.mod", True),
        ("*._cache", True),
        ("pkg.mo", False),
        ("pkg.mod.Reconciler._cache['t']", False),
    ],
)
def test_a_pattern_covers_what_it_names_and_all_below(pattern, allowed):
    assert is_allowed("pkg.mod.Reconciler._cache['train']", [pattern]) is allowed
