"""A real Kueue, from its binary and its install manifests."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness.controllers.controllers import ControllerSpec
from harness.controllers.environment import ClusterEnv
from harness.controllers.installs import Install, without_conversion
from harness.documents import validated
from harness.errors import ConfigurationError, InputError, UnavailableError
from harness.history.waiting import Waiter
from harness.jobs.crds import compact_crds
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube import kueue, rbac
from harness.kube.api import Api
from harness.kube.objects import Key, Obj, changed_fields, dig, namespace_of
from harness.kube.resources import SECRET
from harness.settings import Settings
from harness.systems.applying import namespace_named
from harness.systems.caches import knows_queues
from harness.systems.kueue.configuration import Configuration, configuration
from harness.systems.kueue.deployment import deployment_in
from harness.systems.kueue.external import (
    INTEGRATION_NAME,
    Integration,
    access_to,
    can_be_external,
    declared_in,
    declaring,
    framework_name,
)
from harness.systems.kueue.launching import arguments, launch_of
from harness.systems.kueue.manifests import check_operators, checked_webhooks, unsupported_kinds
from harness.systems.kueue.namespaces import labels_to_be_managed, moved
from harness.systems.kueue.preflight import Preflight
from harness.systems.system import DEFAULT_ORIGIN, Quiet, System
from harness.systems.wiring import wait_active, wiring
from harness.topology.applied.written import Written
from harness.topology.topology import SYSTEM_NAME, ClusterSpec, Topology

_WATCH_LISTS = "WatchListClient"


class Kueue(System):
    quiet = Quiet(look=1.5, settle=1.5)  # It batches events for a second.
    answers_conversions = True
    checks_runtimes = True

    def __init__(
        self,
        topology: Topology,
        cluster: ClusterSpec,
        known: Kinds,
        install: Install,
        binary: Path,
        settings: Settings,
        preflight: Preflight,
    ) -> None:
        super().__init__(topology, cluster, known, install)
        self._binary, self._webhooks = binary, checked_webhooks(install)
        self._deployment = deployment = deployment_in(install, cluster.name)
        listed = self.kinds
        self.unsupported |= unsupported_kinds(install, listed, topology)
        config = self._with_external(self._configuration(listed, settings, preflight))
        self._config = config = self._without_watch_lists(config, preflight)
        self.version = self._accepted_by(preflight)
        self.label = f"Kueue {self.version}"
        self.namespace = config.fields["namespace"]
        # The user's own install stays where it is, whatever its Configuration says.
        self._home = deployment.namespace if deployment.key in install.applied else self.namespace
        self.account = deployment.account and f"{self._home}/{deployment.account.partition('/')[2]}"
        self.origin = dig(config.fields, "multiKueue.origin", DEFAULT_ORIGIN)
        self.namespace_selector = dig(config.fields, "managedJobsNamespaceSelector", {})
        self.uncounted, self.timers = config.uncounted, config.timers
        self.dispatcher = dig(config.fields, "multiKueue.dispatcherName", kueue.ALL_AT_ONCE)
        self._frameworks = [*config.frameworks, *declared_in(config.fields)]
        ours = [kind.kueue_framework or framework_name(kind) for kind in known]
        self.other_kinds = tuple(each for each in self._frameworks if each not in ours)
        if dig(config.fields, "leaderElection.leaderElect", True):
            self.unexercised = tuple((verb, "coordination.k8s.io", "leases") for verb in ("get", "create", "update"))
        self._labels = {} if topology.is_own else labels_to_be_managed(topology.namespace, config.fields, config.file)

    def ignores(self, kind: JobKind) -> str:
        if (kind.kueue_framework or framework_name(kind)) in self._frameworks:
            return ""
        return f"integrations.frameworks lacks {kind.kueue_framework or 'it'}"

    @property
    def configuration_file(self) -> str:
        return self._config.file

    @property
    def departures(self) -> list[str]:
        deployment, config = self._deployment, self._config
        confined, _ = config.confined(deployment, (0, 0, 0), Path())
        changed = [*config.overridden, *changed_fields(config.fields, confined)]
        lines = {
            f"set in Kueue's Configuration: {', '.join(dict.fromkeys(changed))}": changed,
            "turned off in Kueue: leader election, pprof and the visibility server": True,
            f"{deployment.key} is one process of {self.label}, in place of {deployment.image}": deployment.key,
            f"not passed to Kueue: the variables {', '.join(deployment.variables)}": deployment.variables,
            f"the reference makes the Workloads of {', '.join(each.name for each in self.external)}": self.external,
            "Kueue is an administrator, since its manifests have no Deployment": not deployment.key,
            f"the release's roles and webhooks are moved to {self._home}": self._home != deployment.namespace,
            f"labelled {self._labels}, so that Kueue sees it: Namespace {self._topology.namespace}": self._labels,
        }
        return [*(line for line, holds in lines.items() if holds), *super().departures]

    def crds(self) -> Sequence[Obj]:
        return [
            crd if crd["spec"]["group"] == kueue.GROUP else without_conversion(crd)
            for crd in (compact_crds(self.external) | self.install.crds).values()
        ]

    def controllers(self, env: ClusterEnv) -> list[ControllerSpec]:
        webhooks = [self._at_home(self.install.webhook_configurations[key]) for key in self._webhooks]
        launch = launch_of(env, self._binary, self._deployment, self._config, webhooks)
        specs = [ControllerSpec(SYSTEM_NAME, [env.name], launch, built_in=True)]
        if self.external:
            integration = partial(Integration, kinds=Kinds(self.external))
            specs.append(ControllerSpec(INTEGRATION_NAME, [env.name], integration, built_in=True))
        return specs

    def wire(self, env: ClusterEnv, cluster: Api, waiter: Waiter) -> list[Obj]:
        made, topology = [], self._topology
        may_stay_inactive = topology.objects or any(each.apply for each in topology.clusters)
        for obj in wiring(self._topology, env, self.namespace):
            made.append(cluster.create(obj))
            # It would look again at a queue with an inactive check only after a second.
            if obj["kind"] == kueue.ADMISSION_CHECK.kind and not may_stay_inactive:
                wait_active({env.name: made}, waiter)
        return made

    def is_serving(self, cluster: Api) -> bool:
        enabled = [kind for kind in self.kinds if kind.kueue_framework and not (kind.needs_pods or self.ignores(kind))]
        return not enabled or knows_queues(min(enabled, key=lambda kind: len(kind.needs)), cluster)

    def upgraded(self, release: str | None, binary: object, manifests: Sequence[object]) -> ClusterSpec:
        fields = {name: getattr(self.cluster, name) for name in self.cluster.model_fields_set}
        fields |= {"kueue": release, "kueue_binary": binary or (self._binary if manifests and not release else None)}
        if self._deployment.key in self.install.applied:
            if not manifests and not binary:
                problem = (
                    f"{self.cluster.name} has an install of your own, which no release may replace; add manifests="
                )
                raise InputError("upgrade", problem)
            fields["apply"] = (*self.cluster.apply, *manifests)
        elif release or not (binary or manifests):
            fields["manifests"] = manifests or None
        else:
            fields["manifests"] = (*self.install.sources, *manifests)
        return validated(ClusterSpec, fields, "upgrade")

    def _configuration(self, listed: Kinds, settings: Settings, preflight: Preflight) -> Configuration:
        """Without the kinds that the harness would have enabled, but that this release does not know."""
        config = configuration(self.install, self._deployment, self.kinds, settings, self._topology)
        if not config.has_our_frameworks:
            return config
        check_operators(self.install, listed, self._topology)
        refusal = preflight.ask(self._binary, config.fields, arguments(self._deployment, config.gates)).refusal
        if unknown := [each for each in self.kinds if f'Unsupported value: "{each.kueue_framework}"' in refusal]:
            self.unsupported |= {each.name: f"it has no integration {each.kueue_framework}" for each in unknown}
            return self._configuration(listed, settings, preflight)
        return config

    def _with_external(self, config: Configuration) -> Configuration:
        theirs = declared_in(config.fields)
        others = [each for each in self.kinds if can_be_external(each) and framework_name(each) not in theirs]
        self.external = tuple(each for each in others if each.name in (self._topology.kinds or ()))
        remedy = "it has no integration for it; to test it as an external framework, name it in the topology's `kinds`"
        self.unsupported |= {each.name: remedy for each in others if each not in self.external}
        return replace(config, fields=declaring(config.fields, self.external))

    def _without_watch_lists(self, config: Configuration, preflight: Preflight) -> Configuration:
        """The apiserver refuses them. A release that has this gate ignores client-go's variable, and tries each."""
        if _WATCH_LISTS in config.gates or _WATCH_LISTS in dig(config.fields, "featureGates", {}):
            return config
        bare = {"apiVersion": config.fields.get("apiVersion"), "kind": "Configuration"}
        if preflight.ask(self._binary, bare, [f"--feature-gates={_WATCH_LISTS}=false"]).refusal:
            return config
        return replace(config, gates_off=(*config.gates_off, _WATCH_LISTS))

    def _accepted_by(self, preflight: Preflight) -> str:
        """The binary's version."""
        config, deployment = self._config, self._deployment
        answer = preflight.ask(self._binary, config.fields, arguments(deployment, config.gates))
        # The harness wrote that field, so the user has nothing to correct.
        if self._topology.incremental_step and 'unknown field "multiKueue.incrementalDispatcher' in answer.refusal:
            raise UnavailableError("this Kueue is too old for `incremental_step`; give a newer one")
        if answer.refusal:
            cause = f"Kueue refuses it: {answer.refusal}. Correct or remove that."
            if answer.is_about_arguments and deployment.key:
                raise self.install.mistake(self.cluster.name, deployment.key, cause)
            raise ConfigurationError(self.cluster.name, "Kueue's Configuration", cause, config.file)
        return answer.version

    def _taken(self) -> set[Key]:
        deployment, secret = self._deployment, Key(SECRET.kind, self._deployment.namespace, self._deployment.secret)
        return {*self._webhooks, *self._released_access(), secret, *filter(None, [deployment.key, self._config.key])}

    def _released_access(self) -> list[Key]:
        others = self.install.others.items()
        return [key for key, obj in others if rbac.grants_access(obj) and key not in self.install.applied]

    def _own_access(self) -> list[Written]:
        install, released = self.install, self._released_access()
        found = [Written(install.files[key], self._at_home(install.others[key])) for key in released]
        needed = [self.namespace] * (self._deployment.key not in install.applied)
        needed += [namespace_of(each.obj) for each in found if namespace_of(each.obj) not in ("", "kube-system")]
        ours = [namespace_named(name) for name in dict.fromkeys(needed)]
        ours += [namespace_named(self._topology.namespace, labels=self._labels)] if self._labels else []
        ours += access_to(self.external, self.account) if self.external and self.account else []
        return [*(Written("the harness", each) for each in ours), *found]

    def _at_home(self, obj: Obj) -> Obj:
        return moved(obj, self._deployment.namespace, self._home)
