"""The one way in which a fleet is opened and closed. The fixture, `open_fleet` and `mkharness up` all come here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness.controllers.client_tracer import ClientTracer
from harness.controllers.controllers import users_controllers
from harness.errors import ConfigurationError
from harness.fleet.cluster import Cluster
from harness.kube.manifests import read_manifests
from harness.kube.objects import Obj
from harness.lifecycle.host import FleetHost
from harness.lifecycle.initial_objects import start_among
from harness.lifecycle.observer import Observer
from harness.lifecycle.own_objects import apply_own, awaited
from harness.lifecycle.run import FleetRun
from harness.machine.thread_scheduling import batch_scheduling
from harness.planes.pool import in_parallel
from harness.systems.applying import namespace_named
from harness.systems.spec import FleetSpec
from harness.systems.wiring import wait_active
from harness.verdict import Problems


@contextmanager
def run_fleet(
    host: FleetHost,
    spec: FleetSpec,
    *,
    name: str,
    seed: int,
    problems: Problems,
    evidence: Callable[[], Path],
    observers: Sequence[Observer] = (),
    mistakes: list[ConfigurationError] | None = None,
) -> Iterator[FleetRun]:
    """A fleet that is wired and Active. What is found goes to `problems`, even while it closes.

    The caller calls `judge` when the test's body has ended, and `verdict.decide` once nothing more can be found.
    `evidence` gives the folder for logs and the bundle, and is called only if the planes come up.
    Given a list for the `mistakes` in what is applied, it goes on past them, and does not wait until all is Active.
    """
    __tracebackhide__ = True
    spec.refuse_unread_settings(name)
    tracer = next((each for each in observers if isinstance(each, ClientTracer)), ClientTracer())
    with batch_scheduling(), ExitStack() as observing, ExitStack() as teardown:
        run = FleetRun(host, spec, name, seed, problems, tracer, evidence, teardown)
        for observer in observers:
            observing.enter_context(observer.observe(run))
            teardown.callback(observer.closing, run)
        teardown.enter_context(run.uncaught.listening())
        try:
            _start(run, mistakes)
            for observer in observers:
                observer.ready(run)
            yield run
        finally:
            run.controllers.close()


def _raise(mistake: ConfigurationError) -> None:
    raise mistake


def _start(run: FleetRun, mistakes: list[ConfigurationError] | None) -> None:
    __tracebackhide__ = True
    topology, systems, clusters = run.spec.topology, run.spec.systems, run.fleet.clusters
    listed = read_manifests(topology.objects)
    objects = [
        (str(path), obj, each)
        for path, obj in listed
        for each in clusters
        if not any(obj == granted.obj for granted in systems[each.name].access)
    ]
    objects_first = bool(listed and topology.reconcilers)
    stored: dict[str, list[Obj]] = {}

    def wire(cluster: Cluster) -> list[Obj]:
        """What has to become Active."""
        system, ours = systems[cluster.name], []
        if not topology.is_own:
            if cluster.namespace not in ("default", *system.namespaces):
                cluster.apply(namespace_named(cluster.namespace))
            ours = system.wire(run.envs[cluster.name], cluster, run.waiter)
        theirs = list(apply_own(run, cluster, _raise if mistakes is None else mistakes.append))
        stored[cluster.name] = [*ours, *theirs]
        return awaited(theirs) if topology.is_own else ours

    specs = []
    for name, env in run.envs.items():
        system = systems[name]
        run.execution.prepare(env, system.cluster, run.planes[name])
        specs += [
            *system.controllers(env),
            *run.execution.controllers(env, system.kinds, system.install),
        ]
    run.controllers.start([*specs, *(() if objects_first else users_controllers(topology, run.envs))], systems)
    wired = dict(zip(systems, in_parallel(wire, clusters), strict=True))
    if objects_first:
        start_among(objects, [("the fleet's wiring", obj, each) for each in clusters for obj in stored[each.name]], run)
    else:
        for each in objects:
            run.fleet._submitter.apply(*each)
    if mistakes is None:
        wait_active(wired, run.waiter)
    run.history.note("step", "the fleet is ready, and the test begins")
