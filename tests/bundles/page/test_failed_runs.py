"""The pages of runs that really failed, in a browser."""

import re
import shlex
import shutil
from pathlib import Path

from tests.inner import run_pytest
from tests.records import FLAKES

SOURCE = (FLAKES / "pages.py").read_text().splitlines()


def place_of(code):
    return f"pages.py:{next(number for number, line in enumerate(SOURCE, 1) if line.strip().startswith(code))}"


def opens_at_the_failure(tab, pages):
    tab.open(path := pages["test_a_job_finds_no_room"])

    assert tab.texts("header .verdict")[0].startswith("timed out after 1 s waiting for JobSet default/train-2")
    assert tab.texts(".place") == [place_of("wait_briefly(second)"), place_of("job.wait_running(timeout")]
    assert [each.strip() for each in tab.texts(".marked code")] == [
        "wait_briefly(second)",
        "job.wait_running(timeout=1)",
    ]
    assert "insufficient quota" in tab.texts("details[open]")[0]
    assert re.search(r"Real: etcd and kube-apiserver 1.*Simulated: MultiKueue, by", tab.texts(".facts")[0], re.S)
    assert tab.page.locator(".row.verdict[aria-selected=true]").bounding_box()["y"] < 900
    tab.do("click", "#copy")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert shlex.split(copied) == ["mkharness", "replay", str(path.parent)]


def pictures_the_run(tab, pages):
    tab.open(pages["test_a_job_finds_no_room"])

    def states(cluster, label):
        lane = f".lane:has(> b:text-is('{cluster}'))"
        return tab.texts(f'{lane} .track:has(.label:text-is("{label}")) .bar')

    assert (states("manager", "JobSet train")[-1], states("manager", "JobSet train-2")) == ("running", ["suspended"])
    assert states("worker1", "JobSet train")[-1] == "running"
    assert states("worker2", "its own JobSet train")
    assert states("worker2", "faults") == ["⚡ cut: the link from kueue@manager to worker2"]
    assert states("manager", "faults") == ["⚡ announcer@manager killed"]
    assert states("worker1", "the test's edits")[0].startswith("changed ClusterQueue cluster-queue")
    assert states("test", "steps")[-1].endswith(": wait_briefly(second)")
    tab.do("click", ".bar.step:has-text('first.wait_running()')")
    assert tab.texts("#event .text") == [place_of("first.wait_running()")]


def narrows_to_a_lineage(tab, pages):
    tab.open(pages["test_a_job_finds_no_room"], "#show=everything&logs=1")
    tab.do("click", ".lane:has(> b:text-is('manager')) a.label:text-is('JobSet train')")

    notes = ("pages.py:", "cut", "healed", "announcer@manager killed", "restarted", "the test", "timed out")
    rows = [each for each in tab.rows() if not any(note in each for note in notes)]

    for part in (
        r"manager created Workload default/jobset-train-\w+ ",
        r"worker1 created Workload default/jobset-train-\w+ ",
        "worker1 created JobSet default/train ",
        "worker1 created Job default/train-",
        "worker1 create jobsets train → 201",
        "kueue@manager sees MODIFIED jobsets train ",
        "WARNING looking at JobSet default/train ",
        "announcing default/train announcer@manager",
    ):
        assert any(re.search(part, each) for each in rows), part
    assert [each for each in rows if re.search(r"train-2\b|worker2 \w+ JobSet ", each)] == []


def puts_logs_on_the_clock(tab, pages):
    tab.open(pages["test_a_job_finds_no_room"], "#logs=1&q=announc")

    rows = [each for each in tab.rows() if "pages.py" not in each]

    assert [each.split(maxsplit=2)[2][:25] for each in rows[-4:-1]] == [
        "announcer@manager killed",
        "announcer@manager restart",
        "announcing default/train ",
    ]


def has_each_controllers_last_word_among_the_key_events(tab, pages):
    tab.open(pages["test_a_job_finds_no_room"])

    said = re.findall(r"WARNING looking at JobSet (\S+)", " ".join(tab.rows()))

    assert sorted(said) == ["default/train", "default/train-2"]


def shows_an_object_beside_its_copy(tab, pages):
    tab.open(pages["test_a_job_finds_no_room"])

    def field(path):
        name = tab.page.locator("th", has_text=re.compile(f"^{re.escape(path)}$"))
        return tab.page.locator("#object tr", has=name).locator("td").all_text_contents()

    tab.do("fill", "[name=q]", "created jobset kueue@manager default/train")
    tab.do("click", ".row.created:has-text('created JobSet')")
    assert [each.split()[0] for each in tab.texts("#object tr:first-child th")] == ["manager", "worker1"]
    assert field("spec.managedBy")[0] == "kueue.x-k8s.io/multikueue" != field("spec.managedBy")[1]
    assert field("spec.suspend")[1] == "true"
    tab.do("check", "[name=differing]")
    assert (field("metadata.name"), len(field("spec.managedBy"))) == ([], 2)

    tab.do("uncheck", "[name=differing]")
    tab.do("click", "#to-failure")
    tab.page.select_option("[name=object]", label="JobSet default/train on worker1")
    tab.do("focus", "#events")
    assert field("spec.suspend") == ["false", "false"]


def keeps_the_view_in_its_address(tab, pages):
    tab.open(path := pages["test_a_job_finds_no_room"])

    def view():
        values = [tab.page.input_value(f"[name={each}]") for each in ("show", "q")]
        return *values, *tab.texts("#count"), *tab.texts(".row[aria-selected=true]"), *tab.texts("#moment")

    opened = view()
    tab.do("select_option", "[name=show]", "requests")
    tab.do("focus", "#events")
    for key in "/work":
        tab.do("press", key)
    tab.do("press", "Enter")
    searched = view()
    for key in ("ArrowUp", "k", "k", "j"):
        tab.do("press", key)
    chosen, address = view(), tab.page.url.partition("#")[2]
    assert (chosen[:2], len({opened, searched, chosen})) == (("requests", "work"), 3)
    assert "work" in chosen[3].lower()

    tab.do("reload")
    assert view() == chosen
    tab.do("go_back")
    assert view() == searched
    tab.do("press", "Escape")
    assert view() == opened
    tab.open(path, f"#{address}")
    assert view() == chosen
    tab.open(path, "#event=99999&job=x&show=constructor&object=-1&cluster=nowhere")
    assert view()[2:] == opened[2:]


def leads_from_an_invariant_to_its_proof(tab, pages):
    tab.open(pages["test_a_bystander_is_deleted"])

    assert "invariant foreign_objects_untouched is broken" in tab.texts("header .verdict")[0]
    assert tab.texts(".place") == [place_of("fleet.eventually(lambda: fleet.workers[1]")]
    assert tab.texts("details[open] summary") == ["Why Job default/ours is where it is:"]
    assert tab.page.locator(".lane:has(> b:text-is('worker2')) .band.proof").count() > 0
    tab.do("click", "#failure a:has-text('by vandal@manager')")
    assert re.fullmatch("delet(ed|ing) Job default/theirs", tab.texts("#event h2")[0])
    assert "on worker2, by vandal@manager" in tab.texts("#event p")[0]
    assert tab.page.locator(".row.proof[aria-selected=true]").count() == 1
    tab.do("click", "#event .back")
    assert tab.page.is_visible("#failure")


def keeps_text_as_text(tab, pages):
    tab.open(pages["test_markup[<img src=x>]"], "#q=onerror")
    tab.do("click", ".row.created")

    assert tab.page.locator("img").count() == 0
    for where in ("title", "h1", "header .verdict", ".marked", ".row.verdict", "#object"):
        assert "<img src=x" in "".join(tab.texts(where)), where


def fits_a_narrow_and_a_dark_window(tab, pages):
    def background():
        return tab.page.evaluate("getComputedStyle(document.body).backgroundColor")

    tab.open(pages["test_a_job_finds_no_room"])
    assert background() == "rgb(255, 255, 255)"
    tab.page.emulate_media(color_scheme="dark")
    tab.page.set_viewport_size({"width": 390, "height": 800})

    assert max(map(int, re.findall(r"\d+", background()))) < 50
    assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
    assert tab.page.locator("#events").bounding_box()["width"] == 390


def is_listed_by_cause(tab, pages):
    tab.page.goto((pages["test_markup[plain]"].parent.with_name("index.html")).as_uri())

    assert tab.texts("h1") == ["5 failures, of 4 causes"]
    assert len(tab.texts("section:first-of-type a")) == 2
    assert "has no bundle" in tab.texts("section:has-text('nothing to draw') li")[0]
    assert tab.page.locator("img").count() == 0
    tab.do("click", "a:has-text('test_a_bystander_is_deleted')")
    assert "foreign_objects_untouched" in tab.texts("header .verdict")[0]


def test_the_pages_of_a_failed_run(tab, tmp_path, subtests):
    shutil.copy(FLAKES / "pages.py", tmp_path)
    run = run_pytest(tmp_path, "pages.py", "--fleet-artifacts=o'ut")
    bundles = {name: case.properties.get("fleet_bundle") for name, case in run.cases.items()}
    pages = {name: Path(folder) / "timeline.html" for name, folder in bundles.items() if folder}
    assert "Failures, by cause: o'ut/index.html" in run.output

    for check in (
        opens_at_the_failure,
        pictures_the_run,
        narrows_to_a_lineage,
        puts_logs_on_the_clock,
        has_each_controllers_last_word_among_the_key_events,
        shows_an_object_beside_its_copy,
        keeps_the_view_in_its_address,
        leads_from_an_invariant_to_its_proof,
        keeps_text_as_text,
        is_listed_by_cause,
        fits_a_narrow_and_a_dark_window,
    ):
        with subtests.test(check.__name__):
            check(tab, pages)
