"""What RBAC refuses the controllers: what it was seen to, and what it would at a later time."""

from collections.abc import Iterable, Iterator, Sequence

from harness.checking.report import Finding
from harness.checking.site import Site
from harness.history.refusals import Refusal
from harness.jobs.gated import PodOwner
from harness.jobs.kind import JobKind
from harness.kube import kueue, rbac
from harness.kube.objects import Key, dig, key_of, namespace_of
from harness.planes.authorizer import may
from harness.systems.system import System
from harness.topology.topology import SYSTEM_NAME

# A short run has no eviction, and no sweep for orphans.
_LATER_ON_A_WORKER = (("patch", kueue.GROUP, "workloads/status"), ("list", kueue.GROUP, "workloads"))


def foreseen(manager: Site, workers: Sequence[Site], kinds: Iterable[JobKind]) -> Iterator[Refusal]:
    """The manager gives up on a worker at the first watch that is refused, and so would not show the others."""
    copied = [each.resource for each in kinds if not isinstance(each, PodOwner) or each.is_copied]
    watches = [("watch", each.group, each.plural) for each in copied]
    for site in (manager, *workers):
        yield from _refused(site, site.name, site.system.account, site.system.unexercised, site.system.namespace)
        yield from _refused(site, manager.name, site.system.cluster.connect_as, [*watches, *_LATER_ON_A_WORKER], "")


def finding_of(refusal: Refusal, system: System) -> Finding:
    remedy = "grant that in its role" if refusal.verb else "add the account"
    files = _role_files(system, refusal.account)
    if refusal.verb and not files:
        remedy = "no binding gives it a role that is there: check the bindings' `subjects` and `roleRef`"
    file = ", ".join(files) or system.install.files.get(
        Key("ServiceAccount", *refusal.account.split("/")), system.origins
    )
    return Finding(refusal.cluster, f"ServiceAccount {refusal.account}", f"{refusal}; {remedy}", file)


def _refused(
    site: Site, home: str, account: str | None, needs: Iterable[tuple[str, str, str]], namespace: str
) -> Iterator[Refusal]:
    for verb, group, path in needs if account else ():
        resource, _, subresource = path.partition("/")
        asked = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        # Only a list and a watch span the cluster. A role may grant the rest in each namespace that has a queue.
        with_queues = {namespace_of(each) for each in site.all(kueue.LOCAL_QUEUE)}
        places = {namespace} if namespace or verb in ("list", "watch") else with_queues
        if not all(may(site.cluster, rbac.user_of(str(account)), **asked, namespace=each) for each in places):
            yield Refusal(f"{SYSTEM_NAME}@{home}", str(account), site.name, verb, path, group)


def _role_files(system: System, account: str) -> list[str]:
    files, found = {key_of(each.obj): each.file for each in system.access if dig(each.obj, "metadata.name")}, []
    for _, binding, _ in system.access:
        home = namespace_of(binding)
        subjects = [f"{dig(each, 'namespace', home)}/{dig(each, 'name')}" for each in dig(binding, "subjects", [])]
        if account in subjects:
            kind = dig(binding, "roleRef.kind")
            role = Key(kind, home if kind == "Role" else "", dig(binding, "roleRef.name"))
            found += [files[role]] if role in files else []
    return list(dict.fromkeys(found))
