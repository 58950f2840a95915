"""What each fault does to a real client: the test's own, or a reconciler's."""

from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import ApiError, ConflictError, Fault, InputError, State, UnreachableError, WaitTimeoutError
from harness.kube.resources import CONFIG_MAP
from tests.objects import Copier, config_map, run_of, wait_copied

pytestmark = pytest.mark.fleet(topology="bare")


@pytest.fixture
def cluster(fleet):
    return fleet.manager


@pytest.fixture
def inject(fleet, cluster):
    return fleet.link(cluster, client="test").inject


@pytest.fixture
def background(fleet):
    with ThreadPoolExecutor(3) as pool:
        yield pool.submit


def stored(fleet):
    return [change.key.name for change in fleet.history.changes("ConfigMap") if change.type == "ADDED"]


def watch(cluster):
    response = cluster.open("GET", CONFIG_MAP.path("default"), query={"watch": "true"})
    return (orjson.loads(line) for line in response)


def name_in(event):
    return event["object"]["metadata"]["name"]


def delivered(fleet):
    return [each.name for each in fleet.history.deliveries(client="test")]


def test_held_requests_are_released_one_at_a_time_in_order(fleet, cluster, inject, background):
    with inject("hold", verb="create") as fault:
        calls = []
        for count, name in enumerate("abc", start=1):
            calls.append(background(cluster.create, config_map(name)))
            fault.wait_hit(count)
        assert (fault.held, stored(fleet)) == (3, [])

        fault.release(1)
        calls[0].result()
        assert (fault.held, stored(fleet)) == (2, ["a"])

    assert [call.result()["metadata"]["name"] for call in calls] == list("abc")


def test_a_held_response_follows_a_write_that_has_committed(fleet, cluster, inject, background):
    with inject("hold-response", verb="create") as fault:
        call = background(cluster.create, config_map("a"))
        fault.wait_hit()
        assert (stored(fleet), call.done()) == (["a"], False)

    assert call.result()["metadata"]["name"] == "a"


def test_a_held_event_keeps_later_ones_behind_it(fleet, cluster, inject):
    events = watch(cluster)

    with inject("hold-events", name="a") as fault:
        for name in "ab":
            cluster.create(config_map(name))
        fault.wait_hit()
        fleet.consistently(lambda: delivered(fleet) == [])

    assert [name_in(next(events)) for _ in "ab"] == ["a", "b"]


def test_a_delayed_request_is_overtaken(fleet, cluster, inject, background):
    with inject("delay", name="slow", seconds=600) as fault:
        call = background(cluster.create, config_map("slow"))
        fault.wait_hit()
        cluster.create(config_map("quick"))

    call.result()
    assert stored(fleet) == ["quick", "slow"]


@pytest.mark.parametrize("action", ["delay", "delay-events"])
def test_a_delay_ends_by_itself_and_not_early(fleet, cluster, inject, action):
    events = watch(cluster)
    inject(action, name="a", seconds=0.1)

    cluster.create(config_map("a"))

    assert name_in(next(events)) == "a"
    hit, released = fleet.history.notes(topic="fault", client="test")
    assert released.time - hit.time >= 0.099


@pytest.mark.parametrize("code", [409, 429, 500])
def test_an_answer_takes_the_place_of_the_write(fleet, cluster, inject, code):
    with inject("answer", verb="write", code=code), pytest.raises(ApiError) as refusal:
        cluster.create(config_map("a"))

    assert (refusal.value.code, stored(fleet)) == (code, [])


def test_a_conflict_is_a_real_write_by_someone_else(cluster, inject):
    created = cluster.create(config_map("a"))
    with inject("conflict", verb="update", times=1), pytest.raises(ConflictError, match="has been modified"):
        cluster.update({**created, "data": {"in": "1"}})
    assert cluster.get("ConfigMap", "a")["metadata"]["resourceVersion"] != created["metadata"]["resourceVersion"]


def test_a_dropped_response_leaves_the_write_in_place(fleet, cluster, inject):
    with inject("drop-response"), pytest.raises(UnreachableError):
        cluster.create(config_map("a"))

    assert stored(fleet) == ["a"]


def test_an_ended_watch_closes_cleanly(cluster, inject):
    events = watch(cluster)

    inject("end-watch")

    assert list(events) == []


def test_an_expired_watch_ends_with_410(cluster, inject):
    events = watch(cluster)

    inject("expire-watch")

    assert [(event["type"], event["object"]["code"]) for event in events] == [("ERROR", 410)]


def test_refuse_turns_new_requests_away_and_leaves_watches_open(fleet, cluster, inject):
    events = watch(cluster)

    with inject("refuse"):
        with pytest.raises(UnreachableError):
            cluster.list("ConfigMap")
        run_of(fleet).planes["manager"].admin.call("POST", CONFIG_MAP.path("default"), config_map("a"))
        assert name_in(next(events)) == "a"

    assert cluster.get("ConfigMap", "a")


def test_reset_breaks_only_the_selected_requests(fleet, cluster, inject):
    with inject("reset", verb="create", name="a"):
        with pytest.raises(UnreachableError):
            cluster.create(config_map("a"))
        cluster.create(config_map("b"))

    assert stored(fleet) == ["b"]


def test_a_hung_link_accepts_and_never_answers(cluster, inject):
    with inject("hang"), pytest.raises(UnreachableError, match=r"(?i)timed out"):
        cluster.call("GET", CONFIG_MAP.path("default"), timeout=0.2)

    assert cluster.list("ConfigMap", "default") == []


def test_a_cut_breaks_watches_too_and_only_on_its_own_link(fleet, cluster):
    cluster.start(Copier)

    with fleet.link(cluster, client="copier").cut():
        cluster.create(config_map("a", **{"in": "1"}))
        fleet.consistently(lambda: "out" not in cluster.get("ConfigMap", "a")["data"])
        assert not fleet.history.deliveries(client="copier@manager", name="a")

    wait_copied(cluster, "a", "1")


def test_a_crash_follows_the_nth_write_and_brings_a_new_instance(fleet, cluster):
    controller = cluster.start(Copier)
    [first] = controller.reconcilers
    fault = fleet.inject("crash", client="copier", occurrence=2)

    for name in "abc":
        cluster.create(config_map(name, **{"in": name}))
        wait_copied(cluster, name, name)

    assert len(fault.hits) == 1
    assert "configmaps b" in fault.hits[0]
    assert controller.reconcilers[0] is not first


def test_a_fault_starts_and_ends_on_state(fleet, cluster, inject):
    inject("answer", name="probe", after=State(kind="ConfigMap", name="on"), until=State(kind="ConfigMap", name="off"))

    def probe_after(name):
        cluster.create(config_map(name))
        fleet.history.changes()
        try:
            return cluster.find("ConfigMap", "probe") or "answered"
        except ApiError as error:
            return error.code

    assert [probe_after(name) for name in ("before", "on", "off")] == ["answered", 500, "answered"]


def test_occurrence_and_times_count_only_matches(cluster, inject):
    inject("answer", verb="create", resource="ConfigMap", occurrence=2, times=2)

    def is_refused(name):
        cluster.list("ConfigMap")
        try:
            return not cluster.create(config_map(name))
        except ApiError:
            return True

    assert [is_refused(name) for name in "abcd"] == [False, True, True, False]


def test_a_fault_that_never_fired_fails_the_test(fleet):
    with fleet.expect_problem("never fired"), fleet.inject("hold", resource="secrets"):
        pass


def test_a_fault_is_judged_though_its_block_ends_in_an_expected_timeout(fleet, cluster):
    with fleet.expect_problem("never fired"), pytest.raises(WaitTimeoutError), fleet.inject("hold", resource="secrets"):
        cluster.wait("ConfigMap", "absent", timeout=0)


@pytest.mark.parametrize("action", ["cut", "refuse"])
def test_closing_a_link_has_fired_only_once_it_has_turned_somebody_away(fleet, cluster, inject, action):
    cluster.list("ConfigMap")
    with fleet.expect_problem("never fired"), inject(action):
        pass

    with fleet.inject(action, client="test") as fault:
        for _ in range(2):
            with pytest.raises(UnreachableError) as refusal:
                cluster.list("ConfigMap")
        assert "refused" in str(refusal.value)
    assert len(fault.hits) == 1


def test_a_conflict_passes_over_a_write_that_it_cannot_get_refused(cluster, inject):
    created = cluster.create(config_map("a"))
    with inject("conflict", verb="write", times=1) as fault:
        patched = cluster.patch("ConfigMap", "a", {"data": {"in": "1"}})
        assert fault.hits == []
        with pytest.raises(ConflictError):
            cluster.update({**created, "metadata": patched["metadata"]})
    assert len(fault.hits) == 1


@pytest.mark.parametrize("settings", [{"action": "delay", "seconds": 600}, {"action": "hold", "quiet": 60}], ids=str)
def test_a_tests_own_fault_does_not_pause_its_deadlines(fleet, cluster, settings):
    cluster.start(Copier)
    with fleet.inject(client="copier", verb="update", **settings) as fault:
        cluster.create(config_map("a", **{"in": "1"}))
        fault.wait_hit()
        with pytest.raises(WaitTimeoutError):
            cluster.wait("ConfigMap", "a", lambda obj: "out" in obj["data"], timeout=0.1)
        assert fault.held == 1


def test_a_mistake_in_a_fault_is_named(fleet):
    with pytest.raises(InputError, match="ocurrence: is not a known field; did you mean `occurrence`"):
        fleet.inject("hold", ocurrence=2)


states = st.builds(State, kind=st.text(max_size=5), fields=st.dictionaries(st.text(max_size=5), st.integers()))


@given(action=st.sampled_from(["hold", "answer", "crash"]), name=st.text(), after=st.none() | states)
def test_a_fault_survives_being_stored(action, name, after):
    fault = Fault(action=action, name=name, after=after)

    assert Fault.model_validate_json(fault.model_dump_json()) == fault
