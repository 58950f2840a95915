"""`apply`, `wiring: own`, `connect_as` and `run_as`."""

import pytest

from harness import InputError, WaitTimeoutError, jobs
from harness.kube.rbac import GROUP
from harness.lifecycle.resolving import Resolver
from harness.settings import Settings
from harness.topology.topology import Topology
from tests.inner import run_pytest
from tests.objects import Copier, config_map, run_of, saved, thing, wait_copied

KUEUE, RBAC = "kueue.x-k8s.io/v1beta2", f"{GROUP}/v1"
EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


def queues(**spec):
    flavors = [{"name": "plain", "resources": [{"name": "cpu", "nominalQuota": 8}]}]
    spec |= {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]}
    return [
        thing("LocalQueue", "main", KUEUE, "team", spec={"clusterQueue": "pool"}),
        thing("ClusterQueue", "pool", KUEUE, spec=spec),
        thing("ResourceFlavor", "plain", KUEUE),
        thing("Namespace", "team"),
    ]


def connection(name="east", **kubeconfig):
    return thing("MultiKueueCluster", name, KUEUE, spec={"clusterSource": {"kubeConfig": kubeconfig}})


def hub(**kubeconfig):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "all"}
    return [
        *queues(admissionChecksStrategy={"admissionChecks": [{"name": "away"}]}),
        thing(
            "AdmissionCheck",
            "away",
            KUEUE,
            spec={"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters},
        ),
        thing("MultiKueueConfig", "all", KUEUE, spec={"clusters": ["east"]}),
        connection(**kubeconfig),
    ]


def account(*rules, role="agent"):
    subjects = [{"kind": "ServiceAccount", "name": "agent", "namespace": "default"}]
    return [
        thing("ServiceAccount", "agent"),
        thing("ClusterRole", "agent", RBAC, rules=list(rules)),
        thing("ClusterRoleBinding", "agent", RBAC, roleRef={"kind": "ClusterRole", "name": role}, subjects=subjects),
    ]


def in_team(manifest, queue="main"):
    manifest["metadata"] |= {"namespace": "team", "labels": {"kueue.x-k8s.io/queue-name": queue} if queue else {}}
    return manifest


@pytest.fixture
def own(tmp_path_factory):
    def topology(manager, worker, **entry):
        tmp_path = tmp_path_factory.mktemp("own")
        workers = [{"name": "east", "apply": saved(tmp_path / "east.json", *worker), **entry}]
        return {"wiring": "own", "manager": {"apply": saved(tmp_path / "hub.json", *manager)}, "workers": workers}

    return topology


def test_with_own_wiring_only_the_secret_is_supplied_and_the_rest_is_listed(fleets, own):
    pods = {
        "selector": {"matchLabels": {"a": "b"}},
        "template": jobs.pod_template("main") | {"metadata": {"labels": {"a": "b"}}},
    }
    not_run = [
        thing("Secret", "prod-east", "v1", "kueue-system", stringData={"kubeconfig": "leads to production"}),
        thing("Deployment", "exporter", "apps/v1", spec=pods),
        thing("ServiceMonitor", "kueue", "monitoring.coreos.com/v1"),
        thing("ValidatingWebhookConfiguration", "acme", "admissionregistration.k8s.io/v1"),
    ]

    with fleets(
        **own([*hub(locationType="Secret", location="prod-east"), *not_run], [*queues(), config_map("only-here")])
    ) as fleet:
        [east] = fleet.workers
        job, unqueued = fleet.submit(in_team(jobs.job("train"))), fleet.submit(in_team(jobs.job("stray"), queue=None))

        assert job.wait_running() is east
        fleet.eventually(lambda: east.reserved() == {"cpu": "1"})
        assert "it has no label kueue.x-k8s.io/queue-name" in unqueued.explain()
        for kind in ("ClusterQueue", "LocalQueue", "ResourceFlavor"):
            assert [len(each.list(kind)) for each in fleet.clusters] == [1, 1]
        assert [bool(each.find("ConfigMap", "only-here")) for each in fleet.clusters] == [False, True]
        assert fleet.manager.list("Deployment") == []
        told = "\n".join(run_of(fleet).problems.told_departures())
        assert [each["kind"] for each in not_run if each["metadata"]["name"] not in told] == []


def test_a_kubeconfig_on_this_machine_is_never_read(fleets, own):
    with fleets(**own(hub(locationType="Path", location="/etc/east/kubeconfig"), queues())) as fleet:
        assert fleet.submit(in_team(jobs.job("train"))).wait_running().name == "east"
        assert "/etc/east" not in str(fleet.manager.get("MultiKueueCluster", "east"))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (thing("ClusterQeue", "a", KUEUE), "ClusterQeue default/a on east: the cluster has no CRD"),
        (thing("LocalQueue", "a", "kueue.k8s.io/v1beta2"), "is not served; use kueue.x-k8s.io/v1beta2"),
        (thing("ConfigMap", "a", "v1", "absent"), "Namespace absent on east: it is not there"),
        (thing("Deployment", "a", "apps/v1", spec={}), "Deployment default/a on east: it was refused: .*selector"),
        (thing("Role", "a", f"{RBAC}beta1"), f"Role default/a on east: .*use {RBAC}"),
        (thing("Role", "a", RBAC, "absent"), "Role absent/a on east: the apiserver refused it"),
    ],
)
def test_an_object_that_cannot_be_applied_is_named_with_its_file(fleets, own, extra, message):
    with (
        pytest.raises(InputError, match=f"east.json: .*{message}"),
        fleets(**own(hub(location="east"), [*queues(), extra])),
    ):
        pass


def test_mistakes_in_the_topology_are_found_before_anything_boots(own, tmp_path):
    for topology, message in (
        (
            own([connection("west", location="west")], queues()),
            "hub.json: MultiKueueCluster west on manager: no worker",
        ),
        (own(hub(), queues(), connect_as="default/agent"), "ServiceAccount default/agent on east: `connect_as` names"),
        ({"reconcilers": [{"factory": Copier, "run_as": "a/b"}]}, "ServiceAccount a/b on manager: `run_as` names"),
    ):
        with pytest.raises(InputError, match=message):
            Resolver(Settings(), []).resolve(Topology(**topology))
    for fields, message in (
        ({"workers": [{"connect_as": "agent"}]}, "write NAMESPACE/NAME"),
        ({"manager": {"connect_as": "a/b"}}, "is for a worker"),
        ({"wiring": "own", "workers": [{"quota": {"cpu": 1}}]}, "does not create"),
        ({"workers": [{"kueue": "latest"}]}, "is not a release"),
    ):
        with pytest.raises(InputError, match=message):
            Resolver(Settings(), [tmp_path]).topology(fields, "the marker")


def test_an_operator_that_the_user_installs_is_not_supplied_where_they_do_not(own):
    spec = {"group": "ray.io", "names": {"kind": "RayJob", "plural": "rayjobs"}, "versions": [{"name": "v1"}]}
    crd = thing("CustomResourceDefinition", "rayjobs.ray.io", "apiextensions.k8s.io/v1", spec=spec)

    fleet = Resolver(Settings(), []).resolve(Topology(**own([*hub(), crd], queues())))

    assert ["rayjobs.ray.io" in each.install.crds for each in fleet.systems.values()] == [True, False]


def test_a_verb_that_the_managers_account_lacks_is_explained(fleets, own):
    rules = [EVERYTHING | {"apiGroups": ["kueue.x-k8s.io"]}, EVERYTHING | {"verbs": ["get", "list", "watch"]}]
    refusal = "kueue@manager, as the ServiceAccount default/agent, may not create jobs in the API group batch on east"

    with fleets(**own(hub(location="east"), [*queues(), *account(*rules)], connect_as="default/agent")) as fleet:
        job = fleet.submit(in_team(jobs.job("train")))

        fleet.eventually(lambda: refusal in job.explain())
        with pytest.raises(WaitTimeoutError, match=f"(?s)east: it is admitted, but has no copy.*{refusal}"):
            job.wait_running(timeout=0)


def test_a_reconciler_has_the_rights_of_an_aggregated_role_and_a_later_test_has_no_more(fleets, tmp_path):
    objects = saved(tmp_path / "access.json", *account(role="view"))
    reconcilers = [{"factory": Copier, "run_as": "default/agent", "clusters": "manager"}]
    grant = account(EVERYTHING, role="more")[1:]

    for is_granted in (True, False):
        with fleets(topology="bare", workers=1, objects=[objects], reconcilers=reconcilers) as fleet:
            for obj in grant if is_granted else ():
                fleet.manager.create(obj | {"metadata": {"name": "more"}})
            fleet.manager.create(config_map("notes", **{"in": "x"}))
            if is_granted:
                wait_copied(fleet.manager, "notes", "x")
            else:
                fleet.eventually(lambda: fleet.history.requests(client="copier@manager", verb="update", code=403))
                assert not fleet.history.requests(client="copier@manager", verb="update", code=200)
                assert fleet.history.requests(client="copier@manager", verb="list", code=200)


def test_the_report_lists_refusals_and_what_was_left_out(tmp_path):
    saved(tmp_path / "own.json", *account(role="view"), thing("Certificate", "tls", "cert-manager.io/v1"))
    reconcilers = [{"factory": "tests.objects:Copier", "run_as": "default/agent", "clusters": "manager"}]
    (tmp_path / "test_it.py").write_text(f"""
import pytest
from tests.objects import config_map

@pytest.mark.fleet("bare", workers=1, manager={{"apply": "own.json"}}, reconcilers={reconcilers})
def test_it(fleet):
    fleet.manager.create(config_map("notes", **{{"in": "x"}}))
    fleet.eventually(lambda: fleet.history.requests(code=403))
""")

    run = run_pytest(tmp_path)

    refusal = "copier@manager, as the ServiceAccount default/agent, may not update configmaps on manager (403)"
    assert run.cases["test_it"].properties["fleet_refusal"] == refusal
    assert refusal in run.output.partition("refused by RBAC")[2]
    assert "manager: left out, since the cluster does not serve their kinds: Certificate default/tls" in run.output
