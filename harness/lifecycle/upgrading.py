"""Replacing one cluster's running system with another release."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness.controllers.controllers import Controllers
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import converting_at
from harness.errors import InputError
from harness.kube import kueue
from harness.kube.objects import Obj, key_of, name_of, namespace_of
from harness.kube.resources import CRD, NAMESPACE
from harness.planes.plane import Plane
from harness.systems.spec import FleetSpec
from harness.systems.system import System


@dataclass(frozen=True)
class Upgrade:
    """As `kubectl apply` would: the old process runs on while the CRDs and the roles change."""

    spec: FleetSpec
    plane: Plane
    env: ClusterEnv
    controllers: Controllers

    def to(self, release: str | None, binary: object, manifests: Sequence[object]) -> System:
        old = self.spec.systems[self.env.name]
        new = self.spec.choose(self.spec.topology, old.upgraded(release, binary, manifests))
        if type(new) is not type(old):
            raise InputError("upgrade", "the run has no Kueue to upgrade to; pass --kueue VERSION, or give `kueue=`")
        if (new.version, new.install) == (old.version, old.install) and not binary:
            raise InputError("upgrade", f"{self.env.name} runs {old.label} already; give another release")
        if new.namespace != old.namespace:
            raise InputError("upgrade", f"the new install is in {new.namespace}; keep it in {old.namespace}")
        self._replace_crds(old.crds(), new.crds())
        self.plane.grant(each.obj for each in new.access)
        self._prune([each.obj for each in old.access], [each.obj for each in new.access])
        self.spec.systems[self.env.name] = new
        for name, _, how, _ in new.controllers(self.env):
            self.env.links.link(f"{name}@{self.env.name}", self.env.name).credentials.account = new.account
            self.controllers.replace(name, self.env.name, how)
        self.plane.wait_until(lambda: new.is_serving(self.plane.admin), f"{new.label} to know its queues", interval=0.1)
        return new

    def _replace_crds(self, old: Sequence[Obj], new: Sequence[Obj]) -> None:
        """The operators are not upgraded with it, so those of their CRDs that are there stay."""
        admin, names = self.plane.admin, set(map(name_of, old))
        for crd in (
            converting_at(each, self.env.webhook_port.url, self.env.authority().ca_bundle)
            for each in new
            if each not in old
        ):
            if name_of(crd) not in names:
                admin.create(crd)
            elif crd["spec"]["group"] == kueue.GROUP:
                admin.patch(CRD, name_of(crd), [{"op": "replace", "path": "/spec", "value": crd["spec"]}])
        self.plane.wait_until_served([each for each in new if each["spec"]["group"] == kueue.GROUP])

    def _prune(self, old: Iterable[Obj], new: Iterable[Obj]) -> None:
        kept = set(map(key_of, new))
        for obj in (each for each in old if key_of(each) not in kept and each["kind"] != NAMESPACE.kind):
            self.plane.admin.delete(obj["kind"], name_of(obj), namespace_of(obj))
        self.plane.grant([])
