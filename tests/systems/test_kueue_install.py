"""What a cluster's Kueue takes from an install, under any release name. No binary is needed."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, dig
from harness.errors import ConfigurationError, UnavailableError
from harness.jobs.registry import built_in_kinds
from harness.kube.manifests import objects_of
from harness.kube.objects import merged
from harness.settings import Settings
from harness.systems.applying import Applying
from harness.systems.kueue.configuration import configuration
from harness.systems.kueue.deployment import deployment_in
from harness.systems.kueue.namespaces import labels_to_be_managed
from harness.systems.layering import layered
from harness.systems.recognising import is_kueues_webhooks
from harness.topology.applied.written import Written
from harness.topology.topology import Topology
from tests.objects import config_map_of, saved, thing

V1BETA1, V1BETA2 = (f"config.kueue.x-k8s.io/{each}" for each in ("v1beta1", "v1beta2"))
INCREMENTAL = {
    "dispatcherName": "kueue.x-k8s.io/multikueue-dispatcher-incremental",
    "incrementalDispatcherConfig": {"stepSize": 2},
}


def release(name="prod-kueue", namespace="batch", arguments=(), **config):
    """The objects of an install, by kind."""
    names = {"webhookServiceName": f"{name}-webhook-service", "webhookSecretName": f"{name}-cert"}
    container = {
        "image": "example.com/kueue:v1",
        "command": ["/manager"],
        "args": ["--config", "/etc/controller_manager_config.yaml", *arguments],
        "readinessProbe": {"httpGet": {"port": 8081}},
        "ports": [{"name": "hooks", "containerPort": 9443}],
        "volumeMounts": [{"name": "config", "mountPath": "/etc"}],
    }
    volumes = [{"name": "config", "configMap": {"name": f"{name}-config"}}]
    pod = {"serviceAccountName": name, "containers": [container], "volumes": volumes}
    service = {"namespace": namespace, "name": names["webhookServiceName"]}
    hooks = [
        {"clientConfig": {"service": {**service, "path": f"/mutate-kueue-x-k8s-io-v1beta2-{each}"}}}
        for each in ("resourceflavor", "clusterqueue")
    ]
    objects = [
        thing(
            "Deployment",
            name,
            "apps/v1",
            namespace,
            spec={"template": {"metadata": {"labels": {"app": name}}, "spec": pod}},
        ),
        config_map_of({"apiVersion": V1BETA2, "internalCertManagement": names, **config}, f"{name}-config", namespace),
        thing("ServiceAccount", name, "v1", namespace),
        thing("Secret", names["webhookSecretName"], "v1", namespace),
        thing(
            "Service",
            service["name"],
            "v1",
            namespace,
            spec={"selector": {"app": name}, "ports": [{"port": 443, "targetPort": "hooks"}]},
        ),
        thing(
            "MutatingWebhookConfiguration",
            f"{name}-mutating-webhook-configuration",
            "admissionregistration.k8s.io/v1",
            webhooks=hooks,
        ),
    ]
    return {each["kind"]: each for each in objects}


def read(stock=(), applied=(), options=None, **topology):
    written = [[Written(file, obj) for obj in objects] for file, objects in (("release", stock), ("own", applied))]
    install = layered(written[:1], written[1], ())
    deployment = deployment_in(install, "hub")
    return (
        install,
        deployment,
        configuration(install, deployment, built_in_kinds(), options or Settings(), Topology(**topology)),
    )


STOCK = list(release("kueue", "kueue-system", integrations={"frameworks": ["pod"], "labelKeysToCopy": ["a"]}).values())


def test_an_applied_install_replaces_the_releases_whole():
    own = release(arguments=["--feature-gates=A=true", "--zap-log-level=5"], integrations={"frameworks": ["batch/job"]})

    install, deployment, config = read(STOCK, own.values(), feature_gates={"B": False})

    assert set(install.files.values()) == {"own"}
    assert is_kueues_webhooks(own["MutatingWebhookConfiguration"])
    assert (deployment.account, deployment.arguments) == ("batch/prod-kueue", ["--zap-log-level=5"])
    assert (config.fields["namespace"], config.frameworks) == ("batch", ["batch/job"])
    fields, gates = config.confined(deployment, (1, 2, 3), Path())
    assert (gates, "featureGates" in fields) == ("A=true,B=false,VisibilityOnDemand=false", False)
    assert fields["internalCertManagement"]["webhookServiceName"] == "prod-kueue-webhook-service"


@pytest.mark.parametrize(("name", "namespace"), [("kueue-config", "kueue-system"), ("prod-config", "batch")])
def test_a_config_map_alone_gives_the_configuration_and_the_namespace(name, namespace):
    own = {**release("kueue")["ConfigMap"], "metadata": {"name": name, "namespace": namespace}}

    _, deployment, config = read(STOCK, [own])

    assert (config.fields["namespace"], config.frameworks, config.file) == (namespace, ["batch/job"], "own")
    assert deployment.key.name == "kueue"


def test_a_deployment_alone_gives_the_arguments_and_keeps_the_rest_of_the_release():
    install, deployment, config = read(
        STOCK, [release("kueue", "kueue-system", ["--feature-gates=A=true"])["Deployment"]]
    )

    assert (config.gates, config.has_our_frameworks) == ("A=true", True)
    assert [key for key, file in install.files.items() if file == "own"] == [deployment.key]


def test_only_the_releases_frameworks_are_replaced():
    _, _, config = read(STOCK)

    assert config.fields["integrations"]["labelKeysToCopy"] == ["a"]
    assert ("ray.io/rayjob" in config.frameworks, "pod" in config.frameworks) == (True, False)
    assert config.overridden == ["integrations.frameworks"]


def test_the_users_file_is_merged_but_cannot_open_a_port(tmp_path):
    written = {"multiKueue": {"origin": "mine", "gcInterval": "5s"}, "featureGates": {"A": True, "B": True}}
    path = saved(tmp_path / "config.json", written | {"metrics": {"bindAddress": ":8443"}, "namespace": "batch"})

    _, deployment, config = read(
        STOCK, (), Settings(kueue_config=path, kueue_feature_gates={"B": False}), gc_interval=1
    )
    fields, gates = config.confined(deployment, (1, 2, 3), tmp_path)

    assert (fields["multiKueue"], fields["namespace"]) == ({"origin": "mine", "gcInterval": "1000ms"}, "batch")
    assert (fields["featureGates"], gates) == ({"A": True, "B": False, "VisibilityOnDemand": False}, "")
    assert (fields["metrics"], fields["webhook"]["host"]) == ({"bindAddress": "127.0.0.1:3"}, "127.0.0.1")


def test_no_field_of_another_version_or_dispatcher_is_mixed_in(tmp_path):
    stock = release("kueue", multiKueue=INCREMENTAL).values()
    older = Settings(kueue_config=saved(tmp_path / "old.json", {"apiVersion": V1BETA1, "kind": "Configuration"}))

    assert read(stock, dispatcher="example.com/mine")[2].fields["multiKueue"] == {"dispatcherName": "example.com/mine"}
    assert read(stock, dispatcher="incremental")[2].fields["multiKueue"] == INCREMENTAL
    assert "multiKueue" not in read(stock, (), older)[2].fields
    with pytest.raises(UnavailableError, match="a v1beta1 Configuration cannot hold"):
        read(stock, (), older, incremental_step=1)


@pytest.mark.parametrize(
    ("objects", "named"),
    [
        *(
            (release() | {kind: None}, f"{kind} batch/")
            for kind in ("ServiceAccount", "ConfigMap", "Secret", "Service")
        ),
        (merged(release(), {"Deployment": {"spec": {"replicas": 0}}}), "no replica"),
        (merged(release(), {"Service": {"spec": {"selector": {"app": "other"}}}}), "selects no pod"),
        (release() | {"ConfigMap": thing("ConfigMap", "prod-kueue-config", "v1", "batch", data={})}, "has no entry"),
        (release(arguments=["--config=/elsewhere.yaml"]), "no ConfigMap is mounted"),
        (release(health={"healthProbeBindAddress": ":9000"}), "readinessProbe asks port 8081"),
        (release(webhook={"port": 9000}), "webhook.port, 9000"),
        (release(internalCertManagement={"webhookSecretName": "prod-kueue-cert"}), "webhookServiceName"),
    ],
)
def test_an_install_that_would_never_become_ready_is_refused(objects, named):
    with pytest.raises(ConfigurationError, match=f"^own: .* on hub: .*{named}"):
        read(STOCK, filter(None, objects.values()))


def test_a_users_own_webhook_on_a_kind_of_kueues_is_not_taken_for_kueues():
    own = release("acme")["MutatingWebhookConfiguration"]

    assert not is_kueues_webhooks(own | {"webhooks": [dig(own, "webhooks.0")]})


def test_the_jobs_namespace_is_opted_in_if_it_can_be():
    def labels(*terms):
        selector = {"matchLabels": {"a": "1"}, "matchExpressions": list(terms)}
        return labels_to_be_managed("default", {"managedJobsNamespaceSelector": selector}, "config.yaml")

    assert labels({"key": "b", "operator": "In", "values": ["x"]}, {"key": "c", "operator": "DoesNotExist"}) == {
        "a": "1",
        "b": "x",
    }
    with pytest.raises(InputError, match="cannot select the namespace default"):
        labels({"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["team"]})


def places(value):
    """Each container in a document, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@given(st.data(), st.sampled_from([None, "text", 7, [], ["text"], [None], {}, {"a": "b"}]))
@settings(max_examples=400)
def test_a_field_of_the_wrong_type_is_read_or_refused_by_its_file(data, junk):
    source = {"kubeConfig": {"locationType": "Secret", "location": "a"}}
    objects = [
        *release().values(),
        thing("MultiKueueCluster", "worker1", "kueue.x-k8s.io/v1beta2", spec={"clusterSource": source}),
        thing("Secret", "a", stringData={"kubeconfig": "b"}),
    ]
    holder, key = data.draw(st.sampled_from([each for obj in objects for each in places(obj)]))
    holder[key] = junk

    try:
        install, _, _ = read(STOCK, objects_of("own", objects))
        Applying(Topology(), "manager", install, "batch", ())
    except InputError as error:
        refusal = str(error)
    else:
        refusal = "own"
    assert refusal.startswith(("own", "release"))
