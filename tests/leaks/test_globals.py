"""The search through a user's globals. It needs no cluster: one object and a token stand for a test's fleet."""

import json
import sys
import textwrap
from contextlib import ExitStack
from types import ModuleType
from unittest import mock

import pytest

from harness import jobs
from harness.leaks import walk
from harness.leaks.findings import Finding, Findings, covers
from harness.leaks.literals import Literals
from harness.leaks.owned_objects import OwnedObjects
from harness.leaks.residue import Globals
from harness.leaks.scope import LoadedModules, Scope
from harness.verdict import Problems

PRELUDE = """
import asyncio, builtins, collections, concurrent.futures, contextvars, copy, dataclasses, enum, functools
import importlib.util, io, itertools, json, logging, logging.handlers, pathlib, pickle, queue, re, sys, threading
import types, uuid, weakref, yaml
from unittest import mock
from kubernetes import client as official
from harness import jobs
"""
UID = "0f0e0d0c-1111-2222-3333-444455556666"
SERVED = {"namespace": "default", "uid": UID, "resourceVersion": "731", "creationTimestamp": "2030-01-02T03:04:05Z"}
SETTINGS = {"kind": "ConfigMap", "metadata": {"name": "my-settings"}, "data": {"colour": "green", "size": "7"}}
STORED = {
    each["kind"]: json.dumps({**each, "metadata": each["metadata"] | SERVED})
    for each in (jobs.rayjob("train"), SETTINGS)
}


class Fleet:
    """Like a cluster, it gives new objects each time."""

    def __init__(self):
        self.given = []

    def __getattr__(self, name):
        parts = {"token": "s3cret", "cluster": "worker1", "job": "RayJob", "settings": "ConfigMap"}
        self.given.append(json.loads(STORED.get(parts[name]) or json.dumps(parts[name])))
        return self.given[-1]


@pytest.fixture
def module(monkeypatch):
    def make(name, source="", folder="/checkout"):
        made = ModuleType(name)
        made.__file__ = f"{folder}/{name}.py"
        monkeypatch.setitem(sys.modules, name, made)
        exec(PRELUDE + textwrap.dedent(source), vars(made))
        return made

    return make


def scope_of(*names):
    """Not the modules of this run, whose literals would be taken for the user's."""
    loaded = LoadedModules()
    loaded._sorted = {name: each for name, each in sys.modules.items() if name not in names}
    return Scope(names[-1:], loaded=loaded)


def owned(given=()):
    made = OwnedObjects()
    made.traces.originals += given
    made.texts, made.uids = {"s3cret": "the token"}, {UID: "the uid"}
    made.traces.add_cluster("worker1")
    for each in STORED.values():
        made.traces.add_object(json.loads(each))
    return made


def residue_of(made, action, scope=None):
    """The action runs as a function of the module would, but all that it assigns is global."""
    names = [each for each in compile(action, "", "exec").co_names if each != "fleet"]
    header = f"def act(fleet):\n global {', '.join([*names, 'act'])}\n"
    exec(header + textwrap.indent(action.replace("TOKEN", "fleet.token"), " "), vars(made))
    watched = Globals(scope or scope_of(made.__name__), Literals())
    with ExitStack() as stack:
        for owner, name, wrapper in watched.wrappers():
            stack.enter_context(mock.patch.object(owner, name, wrapper))
        made.act(fleet := Fleet())
    return [finding.text for finding in watched.residue(owned(fleet.given))]


@pytest.mark.parametrize(
    ("source", "action", "path"),
    [
        ("", "fresh = TOKEN", "fresh"),
        ("", "__hidden__ = TOKEN", "__hidden__"),
        ("class A:\n class B: pass", "A.B.kept = [(1, TOKEN)]", "A.B.kept[0][1]"),
        ("class A: pass", "A.__kept__ = TOKEN", "A.__kept__"),
        ("class A: __slots__ = ('slot',)\na = A()", "a.slot = TOKEN", "a.slot"),
        ("class A(metaclass=type('M', (type,), {})): pass", "type(A).kept = TOKEN", "A.__class__.kept"),
        ("def f(*, memo={}): pass", "f.__kwdefaults__['memo'][1] = TOKEN", "f<default memo>[1]"),
        ("def f(): pass", "f.last = TOKEN", "f.last"),
        ("", "f = functools.partial(print, TOKEN)", "f.args[0]"),
        ("local = threading.local()", "local.value = TOKEN", "local.value"),
        ("var = contextvars.ContextVar('var')", "var.set(TOKEN)", "var.get()"),
        ("state = types.SimpleNamespace()", "state.token = TOKEN", "state.token"),
        ("loop = []; loop.append(loop)", "loop.append(TOKEN)", "loop[1]"),
        ("", "error = ValueError(); error.__cause__ = KeyError(TOKEN)", "error.__cause__.args[0]"),
        ("rows = [[n] for n in range(30_000)]", "rows[-1].append(TOKEN)", "rows[29999][1]"),
        ("out = io.StringIO()", "print('sent', TOKEN, file=out)", "out.getvalue()"),
        ("", "made = types.ModuleType('made'); made.kept = TOKEN", "made.kept"),
    ],
)
def test_what_is_held_is_named_by_its_path(module, source, action, path):
    assert residue_of(module("mine", source), action) == [f"mine.{path} still holds the token"]


@pytest.mark.parametrize(
    ("source", "action"),
    [
        ("@functools.lru_cache(8)\ndef kept(x): pass", "kept(TOKEN)"),
        ("def fail(x): raise KeyError", "try: fail(TOKEN)\nexcept KeyError: kept = sys.exc_info()[1]"),
        ("def frame(x): return sys._getframe()", "kept = (lambda: frame(TOKEN))()"),
        ("def steps(x): yield", "kept = steps(TOKEN); next(kept)"),
        ("async def later(x): yield", "kept = later(TOKEN)"),
        ("", "kept = itertools.chain(map(str, iter([TOKEN])))"),
        ("", "kept = {1: TOKEN}.values()"),
        ("", "kept = types.MappingProxyType({TOKEN: 1})"),
        ("", "kept = TOKEN.upper"),
        ("class kept: pass", "kept.token = property((lambda x: lambda _: x)(TOKEN))"),
        ("", "kept = type('Local', (), {'token': TOKEN})()"),
        ("kept = queue.Queue()", "kept.put(TOKEN)"),
        ("kept = queue.SimpleQueue()", "kept.put(TOKEN)"),
        ("kept = concurrent.futures.Future()", "kept.set_result(TOKEN)"),
        ("", "kept = threading.Timer(1, print, [TOKEN])"),
        ("kept = weakref.WeakKeyDictionary()", "kept[threading.Event] = TOKEN"),
        ("kept = contextvars.Context()", "kept.run(contextvars.ContextVar('v').set, TOKEN)"),
        ("kept = mock.Mock()", "kept.method(TOKEN)"),
        ("", "kept = logging.LoggerAdapter(logging.root, {'token': TOKEN})"),
        ("kept = logging.Logger('x'); kept.addHandler(logging.handlers.MemoryHandler(9))", "kept.info('%s', TOKEN)"),
        ("", "kept = functools.reduce(lambda inner, _: [inner], range(20_000), TOKEN)"),
        ("kept = bytearray()", "kept.extend(TOKEN.encode())"),
        ("", "kept = pathlib.Path('/tmp', TOKEN)"),
    ],
)
def test_whatever_holds_it_is_searched(module, source, action):
    (found,) = residue_of(module("mine", source), action)

    assert found.startswith("mine.kept")
    assert found.endswith("still holds the token")
    assert "s3cret" not in found


@pytest.mark.parametrize(
    ("value", "what"),
    [
        ("fleet.job", "the uid"),
        ("yaml.dump(fleet.job).encode()", "the uid"),
        ("pickle.dumps(fleet.job)", "the uid"),
        ("uuid.UUID(fleet.job['metadata']['uid'])", "the uid"),
        ("copy.deepcopy(fleet.job['spec'])", "data of RayJob train"),
        ("json.loads(json.dumps(fleet.job['spec']))", "data of RayJob train"),
        ("__import__('base64').b64encode(json.dumps(fleet.job).encode())", "the uid"),
        ("(fleet.settings['data'], 'colour: green')", "data of ConfigMap my-settings"),
        ("json.dumps(fleet.job['spec'])", "RayJob train"),
        ("{k: v for k, v in fleet.job['spec']['rayClusterSpec']['workerGroupSpecs'][0].items() if v == 1}", "RayJob"),
        ("fleet.job['metadata']['name']", "was set to 'train', the name of RayJob train"),
        ("fleet.cluster", "was set to 'worker1', the name of a cluster"),
        ("f\"saw {fleet.settings['metadata']['name']}-copy.\"", "the name of ConfigMap my-settings"),
        ("'on ' + fleet.cluster", "the name of a cluster"),
        ("fleet.settings['data']['colour']", "data of ConfigMap my-settings"),
        ("'it is ' + fleet.settings['data']['colour']", "data of ConfigMap my-settings"),
        ("repr(fleet.settings['data']).encode()", "data of ConfigMap my-settings"),
        ("official.V1ConfigMap(data=fleet.settings['data'])", "data of ConfigMap my-settings"),
        ("{'kind': 'ConfigMap', 'metadata': {'name': fleet.settings['metadata']['name']}}", "the name of ConfigMap"),
        ("fleet.job['metadata']['resourceVersion']", "a resourceVersion"),
        ("{'last_version': int(fleet.job['metadata']['resourceVersion'])}", "a resourceVersion"),
        ("[*map(str, range(9_000)), fleet.job['metadata']['name']]", "the name of RayJob train"),
        ("functools.cache([fleet.settings['data']['colour']].pop); kept()", "data of ConfigMap"),
    ],
)
def test_data_is_recognised_in_any_form(module, value, what):
    (found,) = residue_of(module("mine", "kept = None"), f"kept = {value}")

    assert found.startswith("mine.kept")
    assert what in found
    assert "green" not in found


@pytest.mark.parametrize(
    ("source", "action", "change"),
    [
        ("d = {}", "d['train'] = 3", "d['train'] was added"),
        ("d = {}", "d['default/' + fleet.job['metadata']['name']] = 3", "d['default/train'] was added"),
        ("d = collections.Counter()", "d[fleet.cluster] += 1", "d['worker1'] was added"),
        ("d = {}", "d['ready'] = True", "d['ready'] was added"),
        ("d = {'mode': 'fast'}", "d['mode'] = 'slow'", "d['mode'] was replaced"),
        ("d = {'a': 0}", "d.clear()", "d['a'] was removed"),
        ("d = {'a': []}", "d['a'].append(1)", "d['a'] went from 0 to 1 items"),
        ("s = set()", "s.add('x')", "s gained 'x'"),
        ("q = collections.deque('a', 1)", "q.append('b')", "q[0] was replaced"),
        ("items = []", "items = [1]", "items went from 0 to 1 items"),
        ("current = 'none'", "current = 'train'", "current was set to 'train'"),
    ],
)
def test_a_changed_container_is_named(module, source, action, change):
    (found,) = residue_of(module("mine", source), action)

    assert found.startswith(f"mine.{change}")


@pytest.mark.parametrize(
    ("source", "action"),
    [
        ("log = logging.getLogger('mine')", "log.isEnabledFor(10); log.getChild(TOKEN)"),
        ("patterns = {}", "patterns['word'] = re.compile('train-[a-z]+')"),
        ("units = {}", "units['Gi'] = (2**30, 'gibibyte')"),
        ("@functools.cache\ndef schema(name): return {'type': name}", "schema('train')"),
        ("@functools.lru_cache\ndef label(name): return f'x.io/{name}'", "label('my-settings'), label(fleet.cluster)"),
        ("memo = {}", "memo['train'] = 'x.io/' + 'train'.lower()"),
        ("table = None", "table = {'cpu': [1, 2], 'colour': 'green', 'worker1': 731}"),
        ("table = {}", "table.update(gpu=True, cpu=False, colours=['green'])"),
        ("table = []", "table.extend(['train', 'test'])"),
        ("table = None", "table = {n: str(n) for n in range(9_000)}"),
        ("table = None", 'table = json.loads(\'{"colour": "green"}\')'),
        ("TEXT = 'jobs: [train, green]'", "table = yaml.safe_load(TEXT)"),
        ("NAME = 'my-settings'", "table = {'name': NAME}"),
        ("table = None", "table = [{'n': str(n), 'on': f'worker{n}'} for n in range(800)]"),
        ("pattern = None", "pattern = re.compile('|'.join(['train', 'worker1']))"),
        ("name = None", "name = 'train'"),
        ("templates = {}", "templates['train'] = jobs.rayjob('train')"),
        ("state = {'template': None}", "state['template'] = jobs.rayjob('train')['spec']"),
        ("template = None", "template = json.dumps(jobs.rayjob('train'))"),
        ("template = None", "template = json.loads(json.dumps(jobs.rayjob('train')))"),
        ("template = None", "template = official.V1ConfigMap(data={'colour': 'green'})"),
        ("", "run = str(uuid.uuid4())"),
        ("calls = 730", "calls += 1"),
        ("d = {'calls': 0}", "d['calls'] += 1"),
        ("d = collections.Counter()", "d[fleet.job['kind']] += 1"),
        ("timings = []", "timings.append(0.25)"),
        ("ids = itertools.count()", "next(ids)"),
        ("registry = []", "registry.append(type('Plugin', (), {}))"),
        ("d = {'a': 1}", "d['b'] = []; del d['b']"),
        ("d = {'a': ['green']}", "d = json.loads(json.dumps(d))"),
        ("held = weakref.WeakValueDictionary()", "held['train'] = threading.Event"),
        ("_cache = None", "re.search(TOKEN, ''); _cache = 1"),
        ("", "import colorsys"),
        ("import typing\nSize = typing.Literal['s']", "typing.Literal['46-neerg'[::-1]]"),
    ],
)
def test_ordinary_code_is_left_alone(module, source, action):
    assert residue_of(module("mine", source), action) == []


@pytest.mark.parametrize("hold", ["weakref.ref", "weakref.proxy", "lambda each: weakref.WeakSet([each])"])
def test_a_weak_reference_is_followed(module, hold):
    mine = module("mine", "class Box: pass")
    watched = Globals(scope_of("mine"), Literals())
    box = mine.Box()
    box.token, mine.kept = Fleet().token, eval(hold, vars(mine))(box)

    (found,) = watched.residue(owned())
    assert found.text.endswith("<weakly>.token still holds the token")


@pytest.mark.parametrize(
    ("action", "path"),
    [
        ("textwrap.stashed = TOKEN", "textwrap.stashed"),
        ("setattr(textwrap.TextWrapper, '_stashed', TOKEN)", "textwrap.TextWrapper._stashed"),
        ("__import__('builtins').stashed = TOKEN", "builtins.stashed"),
        ("jobs.stashed = [TOKEN]", "harness.jobs.stashed[0]"),
    ],
)
def test_what_is_put_on_a_library_is_found(module, action, path):
    try:
        assert residue_of(module("mine", "import textwrap"), action) == [f"{path} still holds the token"]
    finally:
        for owner in (textwrap, textwrap.TextWrapper, sys.modules["builtins"], jobs):
            for name in {"stashed", "_stashed"} & vars(owner).keys():
                delattr(owner, name)


@pytest.mark.parametrize(
    "load",
    [
        "importlib.import_module('spaced.late')",
        "importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location('late', FILE))",
    ],
    ids=["by name", "from a path"],
)
@pytest.mark.parametrize("leaks", [True, False])
def test_a_module_that_the_test_loads_is_searched_and_its_constants_pass(module, tmp_path, monkeypatch, load, leaks):
    (tmp_path / "spaced").mkdir()
    (file := tmp_path / "spaced" / "late.py").write_text("NAMES = ['my-settings', 'tr' + 'AIN'.lower()]\nseen = {}")
    monkeypatch.syspath_prepend(tmp_path)
    action = f"late = {load}" + ("; spec.loader.exec_module(late)" if "spec" in load else "")
    action += "\nlate.seen[1] = fleet.job['metadata']['name']" if leaks else ""
    try:
        found = residue_of(module("mine", f"FILE = {str(file)!r}"), action)
    finally:
        for name in ("spaced", "spaced.late"):
            sys.modules.pop(name, None)

    assert ["late.seen[1] was added: it holds the name" in each for each in found] == [True] * leaks


def test_a_table_that_is_read_from_a_file_on_first_use_is_a_constant(module, tmp_path):
    (file := tmp_path / "table.yaml").write_text("colours: [green, red]\nfirst: {name: train}")
    action = f"table = yaml.safe_load(pathlib.Path({str(file)!r}).read_text())"

    assert residue_of(module("mine"), action) == []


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
    watched = Globals(scope_of("mine"), Literals())

    mine.early.append(1)
    with watched.excusing():
        mine.wide.append(1)
        mine.rebound = [1]

    assert [each.text for each in watched.residue(OwnedObjects())] == ["mine.early went from 0 to 1 items"]


def test_every_module_of_the_checkout_is_searched_and_an_installed_one_is_not(module):
    module("helpers")
    module("library", folder="/venv/site-packages")
    module("mine")

    assert list(scope_of("helpers", "library", "mine").modules()) == ["helpers", "mine"]


def test_in_a_module_that_the_test_does_not_use_only_the_fleets_data_counts(module):
    plugin, helper = module("plugin", "results, kept = [], []"), module("helper", "calls = []")
    module("mine", "import helper")
    watched = Globals(scope_of("plugin", "helper", "mine"), Literals())

    plugin.results.append("passed")
    plugin.kept.append(Fleet().token)
    helper.calls.append("called")

    found = [each.text for each in watched.residue(owned())]
    assert found == ["plugin.kept[0] still holds the token", "helper.calls went from 0 to 1 items"]


def test_the_work_does_not_grow_with_unrelated_packages(module):
    def calls_for(size):
        for number in range(size):
            module(f"library{number}", f"table = {{n: [n] for n in range({size})}}\ndef tool(): pass", "/site-packages")
        mine = module("mine", "import library0\nfrom library0 import tool\nd = {}")
        scope, calls = scope_of("mine"), []
        sys.setprofile(
            lambda frame, event, _: event == "call" and "leaks" in frame.f_code.co_filename and calls.append(1)
        )
        try:
            residue_of(mine, "pass", scope)
        finally:
            sys.setprofile(None)
        return len(calls)

    assert calls_for(200) == calls_for(1) > 0


def test_a_search_that_is_cut_short_says_so(module, monkeypatch):
    monkeypatch.setattr(walk, "MOST_PER_GLOBAL", 1000)
    mine = module("mine", "rows = [[n] for n in range(2000)]\nflat = list(map(str, range(2000)))")

    (found,) = residue_of(mine, "pass")
    assert found.startswith("mine.rows holds more than 1,000 objects, so the search of it was cut short; load it in")


@pytest.mark.parametrize("package", ["pydantic", "jinja2", "urllib3", "yaml", "tenacity", "cryptography"])
def test_any_real_package_can_be_searched(package):
    scope = scope_of()
    scope.include(__import__(package))

    assert package in scope.modules()
    assert list(Globals(scope, Literals()).residue(owned())) == []


def test_only_a_pattern_that_excuses_something_is_a_waiver():
    problems = Problems()
    findings = Findings("test", ["pkg.used", "pkg.idle"], problems)

    findings.add(Finding("allowed", ["pkg.used[0]"]))
    findings.add(Finding("not allowed", ["pkg.other"]))

    assert list(problems.waivers) == ["leaks in pkg.used"]
    assert [each.text for each in problems.standing()] == ["not allowed"]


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
    assert covers(pattern, "pkg.mod.Reconciler._cache['train']") is allowed
