"""Telling the parts of a Kueue install from other objects, under any release name and namespace."""

import re

from harness.controllers.installs import path_of
from harness.kube.manifests import parse_mapping
from harness.kube.objects import Obj, dig, labels_of
from harness.kube.resources import CONFIG_MAP, group_of

CONFIG_GROUP = "config.kueue.x-k8s.io"
_CONFIG_FILE = "controller_manager_config.yaml"
_POD_LABELS = (("app.kubernetes.io/name", "kueue"), ("control-plane", "controller-manager"))
_IMAGE = re.compile(r"(.*/)?kueue([:@].*)?")
_OWN_WEBHOOK = re.compile(r"/(mutate|validate)-kueue-x-k8s-io-\w+-(resourceflavor|clusterqueue)")


def manager_container(obj: Obj) -> Obj | None:
    """The container that runs Kueue, if this is Kueue's Deployment."""
    if (obj["apiVersion"], obj["kind"]) != ("apps/v1", "Deployment"):
        return None
    containers = [each for each in dig(obj, "spec.template.spec.containers", []) if isinstance(each, dict)]
    found = [each for each in containers if _IMAGE.fullmatch(str(each.get("image")))]
    if dict(_POD_LABELS).items() <= labels_of(dig(obj, "spec.template", {})).items():
        found += [each for each in containers if each.get("name") == "manager"] + containers
    return next(iter(found), None)


def is_kueues_webhooks(configuration: Obj) -> bool:
    """A user's own webhook on a Kueue kind has a path like Kueue's, so the name must fit too."""
    name = re.fullmatch(r"(.+)-(mutating|validating)-webhook-configuration", str(dig(configuration, "metadata.name")))
    paths = [path_of(each) for each in dig(configuration, "webhooks", [])] if name else []
    return bool(name and (name[1] == "kueue" or sum(bool(_OWN_WEBHOOK.fullmatch(each)) for each in paths) > 1))


def is_configuration(obj: Obj) -> bool:
    """Whether it is Kueue's Configuration, or a ConfigMap that holds one."""
    return group_of(str(obj.get("apiVersion"))) == CONFIG_GROUP or bool(_file_in(obj))


def configuration_in(obj: Obj, file: str, entry: str = "") -> Obj:
    """`entry` is the ConfigMap's, if that is known."""
    if entry := entry or _file_in(obj):
        return parse_mapping(f"{file}: {entry}", str(obj["data"][entry]))
    return {name: value for name, value in obj.items() if name != "metadata"}


def _file_in(config_map: Obj) -> str:
    data = dig(config_map, "data") if config_map.get("kind") == CONFIG_MAP.kind else None
    if not isinstance(data, dict):
        return ""
    found = [name for name, text in data.items() if re.search(rf"apiVersion\W+{CONFIG_GROUP}/", str(text))]
    # JobSet and Trainer give their file the same name.
    is_named_so = _CONFIG_FILE in data and "kueue" in str(dig(config_map, "metadata.name"))
    return found[0] if found else _CONFIG_FILE if is_named_so else ""
