"""Telling a job that has no quota on purpose from one that would wait for ever."""

from collections.abc import Iterator, Mapping, Sequence

from harness.checking.probes import Probe
from harness.checking.report import Finding, Tried
from harness.checking.routes import Route
from harness.checking.site import Site
from harness.kube import kueue
from harness.kube.objects import key_of

NO_QUOTA, NO_QUOTA_ON_THE_MANAGER = "no quota", "no quota on the manager"


def without_room(manager: Site, route: Route, tried: Mapping[Probe, Sequence[Tried]]) -> Iterator[Finding]:
    """For a route whose workers were all within reach."""
    everything = [each for results in tried.values() for each in results]
    if not everything:
        cause = "none of its workers has a LocalQueue of this name, or no kind can be tried; add one"
        yield manager.finding(route.local_queue, cause)
    elif _none_fits(everything):
        yield manager.finding(
            route.local_queue, f"no job can run through it{_why(manager, route, next(iter(tried.values())))}"
        )
    else:
        for probe, results in ((probe, results) for probe, results in tried.items() if _none_fits(results)):
            cause = f"a {probe.title} would wait for ever{_why(manager, route, results)}"
            if probe.file:
                yield Finding(manager.name, probe.title, cause, probe.file)
            elif results[0].result == NO_QUOTA:
                yield manager.finding(route.cluster_queue, f"it has quota that none of its workers has, so {cause}")


def unusable_runtimes(manager: Site, tried: Mapping[Route, Mapping[Probe, Sequence[Tried]]]) -> Iterator[Finding]:
    """A runtime in a team's namespace is meant for one of the team's queues."""
    by_runtime = [(probe.runtime, route, results) for route in tried for probe, results in tried[route].items()]
    for runtime in dict.fromkeys(each for each, _, _ in by_runtime if each and each.namespace):
        attempts = [(route, results) for each, route, results in by_runtime if each == runtime]
        if {each.result for _, results in attempts for each in results} == {NO_QUOTA_ON_THE_MANAGER}:
            yield manager.finding(runtime, f"no queue of its namespace has room for it{_why(manager, *attempts[0])}")


def idle_quotas(site: Site) -> Iterator[Finding]:
    """Kueue would admit a job that asks for such a resource anywhere, even where there is none."""
    for queue in site.all(kueue.CLUSTER_QUEUE):
        limited = [name for (_, name), amount in kueue.nominal_quota(queue).items() if amount]
        for name in (each for each in limited if each.startswith(tuple(filter(None, site.system.uncounted)))):
            setting = (
                f"resources.excludeResourcePrefixes or resources.transformations in {site.system.configuration_file}"
            )
            yield site.finding(
                queue, f"its quota for {name} limits nothing, since {setting} leaves that out; remove one"
            )


def _none_fits(results: Sequence[Tried]) -> bool:
    return bool(results) and all(each.result in (NO_QUOTA, NO_QUOTA_ON_THE_MANAGER) for each in results)


def _why(manager: Site, route: Route, results: Sequence[Tried]) -> str:
    """Either side may be the wrong one, so each is given with its file."""
    lines = []
    for each in results:
        site = next((site for site in route.offered if site.name == each.cluster and each.result == NO_QUOTA), manager)
        queue = site.cluster_queue_of(route.queue_on(site)) or route.cluster_queue
        covered = ", ".join(dict.fromkeys(name for _, name in kueue.nominal_quota(queue)))
        lines += [
            f"\non {site.name}, {each.reason}\n  its {key_of(queue)} covers {covered}, in {site.file_of(key_of(queue))}"
        ]
    return "".join(dict.fromkeys(lines))
