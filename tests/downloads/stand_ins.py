"""A small release of Kueue, on a mirror that behaves as the public hosts do: with tokens and redirects."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import yaml

from harness.downloads.releases import this_platform
from tests.downloads.mirror import Registry, layer, publish, running_registry, serving_files

VERSION = "v0.99.1"
IMAGE = "kueue/kueue"
OTHER_PLATFORM = "plan9/mips"
MANIFESTS = f"/kubernetes-sigs/kueue/releases/download/{VERSION}/manifests.yaml"
JOBSET = "/kubernetes-sigs/jobset/v0.99.0/config/components/crd/bases/jobset.x-k8s.io_jobsets.yaml"
MPI = "/kubeflow/mpi-operator/0123456789ab/manifests/base/kubeflow.org_mpijobs.yaml"
HEAVY = "import sys; print({'oras', 'requests', 'rich', 'yaml', 'pydantic'} & set(sys.modules))"


def program(*lines):
    """A script that ends in build info."""
    return b"#!/bin/sh\necho manager\nexit\n\x00\xff\npath\tsigs.k8s.io/kueue\n" + "\n".join([*lines, ""]).encode()


MANAGER = program(
    "dep\tgithub.com/kubeflow/mpi-operator\tv0.9.1-0.20260515134202-0123456789ab\th1:a=",
    "dep\tk8s.io/api\tv0.35.0\th1:b=",
    "dep\tsigs.k8s.io/jobset\tv0.99.0\th1:c=",
)


def crd(plural, group):
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object"}}, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "versions": [version]},
    }


def webhooks(kind):
    hook = {"admissionReviewVersions": ["v1"], "name": "job.kb.io", "sideEffects": "None"}
    return {"apiVersion": "admissionregistration.k8s.io/v1", "kind": f"{kind}WebhookConfiguration", "webhooks": [hook]}


FILES = {
    MANIFESTS: yaml.dump_all([crd("workloads", "kueue.x-k8s.io"), webhooks("Mutating"), webhooks("Validating")]),
    JOBSET: yaml.dump(crd("jobsets", "jobset.x-k8s.io")),
    MPI: yaml.dump(crd("mpijobs", "kubeflow.org")),
}


@dataclass
class Mirror:
    registry: Registry
    files: object
    blobs: object
    """The server that the registry sends clients to for blobs, and for tokens."""

    def push(self, *layers, **options):
        """Gives the manifest for this machine."""
        others = {each: [layer({"manager": each.encode()})] for each in (OTHER_PLATFORM, "unknown/unknown")}
        return self.registry.push(IMAGE, VERSION, others | {this_platform(): layers}, **options)[this_platform()]

    def push_release(self):
        return self.push(layer({"etc/passwd": b"root"}), layer({"manager": MANAGER}))

    def asked_for(self, end):
        return sum(path.endswith(end) for path, _ in (*self.files.requests, *self.blobs.requests))

    def path_of(self, blob):
        return f"{blob['digest'].removeprefix('sha256:')}/data"


@contextmanager
def running_mirror(folder):
    """With the release's files, and no image yet."""
    for path, text in FILES.items():
        publish(folder / "files", path, text.encode())
    publish(folder / "storage", "/token", json.dumps({"token": "anonymous"}).encode())
    with serving_files(folder / "files") as files, serving_files(folder / "storage") as blobs:
        auth = {"silly": {"realm": f"{blobs.url}/token", "service": "mirror"}}
        redirect = {"storage": [{"name": "redirect", "options": {"baseurl": blobs.url}}]}
        with running_registry(folder, auth=auth, middleware=redirect) as registry:
            yield Mirror(registry, files, blobs)
