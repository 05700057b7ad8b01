"""Runs a batch of cases side by side in one fresh control plane, step by step."""

from __future__ import annotations

import copy
import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from control_plane import ControlPlane
from outcome_actions import Action, Drain, Outage, Restart, Scale, apply_releases
from outcome_injector import injector
from outcome_kit import Case, Patch, PodTrouble, Step, shared_objects
from outcome_kubelets import Kubelets
from outcome_mirror import ORDER, Mirror
from outcome_objects import (
    LAST_APPLIED,
    WORKLOADS,
    Refused,
    annotations_of,
    call,
    create,
    live_pods,
    node_of,
    of_kind,
    path_of,
)
from outcome_provisioner import Provisioner
from outcome_settling import backing_off, is_over_quota, unsettled
from outcome_upgrade import Upgrade
from outcome_verdicts import (
    check_verdict,
    drain_verdict,
    outage_verdict,
    remarks,
    rollout_verdict,
    scale_verdict,
    schedule_verdict,
    upgrade_verdict,
)
from scenario_kit import Obj, name_of

APISERVER_FLAGS = (
    "--enable-admission-plugins=PodNodeSelector",
    "--default-unreachable-toleration-seconds=2",
    "--enable-priority-and-fairness=false",
    "--max-requests-inflight=0",
    "--max-mutating-requests-inflight=0",
)
CONTROLLERS = (
    "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,disruption,"
    "horizontalpodautoscaling,resourcequota,persistentvolume-binder,ephemeral-volume,"
    "nodelifecycle,taint-eviction-controller,podgc"
)
CONTROLLER_FLAGS = (
    f"--controllers={CONTROLLERS}",
    "--kube-api-qps=2000",
    "--kube-api-burst=4000",
    "--horizontal-pod-autoscaler-sync-period=2s",
    "--resource-quota-sync-period=2s",
    "--pvclaimbinder-sync-period=3s",
    "--node-monitor-period=1s",
    "--node-monitor-grace-period=24h",
    "--node-eviction-rate=100",
)
# Any pod that goes wakes the pending pods of every case, so they are made to sit out their backoff.
SCHEDULER_FLAGS = ("--feature-gates=SchedulerPopFromBackoffQ=false",)
NUDGE = "example.com/nudge"
THREADS = 4

# In seconds. A pod's backoff and the poll for its volumes must fit into the quiet period, and the
# minute that the garbage collector takes over the pods of a deleted node into the patience.
LULL = 1.0
QUIET = 3.5
PATIENCE = 75.0
DEADLINE = 900.0


def start_components(plane: ControlPlane) -> None:
    common = ("--secure-port=0", "--leader-elect=false")
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 2000, "burst": 4000},
        "parallelism": 1,
        "podMaxBackoffSeconds": 1,
    }
    (plane.dir / "scheduler.json").write_text(json.dumps(config))
    plane.spawn("kube-scheduler", "--config=scheduler.json", *common, *SCHEDULER_FLAGS)
    kubeconfig = f"--kubeconfig={plane.kubeconfig}"
    plane.spawn("kube-controller-manager", kubeconfig, *common, *CONTROLLER_FLAGS)


def with_last_applied(manifest: Obj) -> Obj:
    """The object that `kubectl apply` creates."""
    applied = copy.deepcopy(manifest)
    annotations = applied["metadata"].setdefault("annotations", {})
    annotations[LAST_APPLIED] = json.dumps(applied, separators=(",", ":"), sort_keys=True) + "\n"
    return applied


def without_nudge(obj: Obj) -> Obj:
    if NUDGE in annotations_of(obj):
        obj = copy.deepcopy(obj)
        del obj["metadata"]["annotations"][NUDGE]
    return obj


def action_for(plane: ControlPlane, spec: Obj, kubelets: Kubelets) -> Action:
    """A release needs no action of its own, as `apply_releases` does the work."""
    kinds = {
        "rollout": Restart,
        "scale": Scale,
        "drain": Drain,
        "outage": Outage,
        "upgrade": Upgrade,
    }
    return (Action if "release" in spec else kinds[spec["type"]])(plane, spec, kubelets)


class Run:
    """One case in the control plane, with the scripted parts that serve it."""

    def __init__(self, plane: ControlPlane, mirror: Mirror, case: Case, shared: list[Obj]) -> None:
        self.case = case
        self.lock = threading.Lock()
        self.before: list[Obj] = []
        self.goes_on = True
        self._plane = plane
        self._mirror = mirror
        self._kubelets = Kubelets(plane)
        self._provisioner = Provisioner(plane, shared)
        self._action: Action | None = None
        self._fired: set[str] = set()

    @property
    def objects(self) -> list[Obj]:
        return self._mirror.objects(self.case.name)

    def take(self, steps: list[Step]) -> None:
        for step in steps:
            if isinstance(step, Patch):
                call(self._plane, "PATCH", path_of(step.target), step.patch)
            elif isinstance(step, PodTrouble):
                pod = next(pod for pod in live_pods(self.objects) if node_of(pod) == step.node)
                if step.fatal:
                    self._kubelets.fail(pod)
                else:
                    self._kubelets.make_unready(pod)
            else:
                create(self._plane, step if step["kind"] == "Node" else with_last_applied(step))

    def begin(self) -> None:
        self._action = action_for(self._plane, self.case.action, self._kubelets)
        self._action.begin(self.before)

    def advance(self) -> None:
        self.goes_on = self._action is not None and self._action.advance(self.objects)

    def sync(self) -> None:
        objects = self.objects
        self._kubelets.sync(objects)
        self._provisioner.sync(objects)
        self._fire_cron_jobs(objects)
        if self._action:
            self._action.sync(objects)

    def nudge(self) -> None:
        """Any change to a workload cuts its controller's backoff short."""
        for owner in backing_off(self.objects):
            patch = {"metadata": {"annotations": {NUDGE: str(time.monotonic())}}}
            call(self._plane, "PATCH", path_of(owner), patch)

    def waits_for(self) -> str | None:
        objects = self.objects
        if self._action and self._action.is_under_way(objects):
            return f"the {self.case.action['type']}"
        return next(unsettled(objects, self._kubelets), None)

    def outcome(self, complaints: list[str]) -> Obj:
        action, before, after = self.case.action, self.before, self.objects
        expect = {}
        if release := action.get("release"):
            expect["check"] = check_verdict(release, before, after, self._mirror.preempted)
            if (schedule := schedule_verdict(release, before, after))["placed"]:
                expect["schedule"] = schedule
        if action["type"] == "rollout":
            expect["rollout"] = rollout_verdict(action["workload"], after)
        if action["type"] == "outage":
            expect["outage"] = outage_verdict(self._kubelets.silent_nodes, before, after)
        if action["type"] == "scale":
            expect["scale"] = scale_verdict(action["replicas"], before, after)
        if isinstance(self._action, Upgrade):
            expect["upgrade"] = upgrade_verdict(self._action, before, after)
        if isinstance(self._action, Drain):
            expect["drain"] = drain_verdict(self._action, before, after)
            complaints = [f"{pod} is blocked: {why}" for pod, why in self._action.blocked.items()]
        return {"expect": expect, "seen": complaints + remarks(before, after)}

    def _fire_cron_jobs(self, objects: list[Obj]) -> None:
        """A CronJob that has missed its time starts a Job at once."""
        for cron_job in of_kind(objects, "CronJob"):
            if name_of(cron_job) not in self._fired:
                self._fired.add(name_of(cron_job))
                status = {"lastScheduleTime": f"{time.gmtime().tm_year - 1}-06-01T00:00:00Z"}
                call(self._plane, "PATCH", f"{path_of(cron_job)}/status", {"status": status})


class Batch:
    """Takes all cases through each stage together, and then through their actions."""

    def __init__(self, plane: ControlPlane, pool: ThreadPoolExecutor, cases: list[Case]) -> None:
        self.dropped: dict[str, str] = {}
        self._plane = plane
        self._pool = pool
        self._queued: set[str] = set()
        self._failure: Exception | None = None
        self._mirror = Mirror(plane, self._enqueue)
        self._shared = shared_objects(cases[0].default_classes)
        self._runs = {case.name: Run(plane, self._mirror, case, self._shared) for case in cases}

    def run(self) -> dict[str, Obj]:
        self._mirror.start()
        shared = self._create_shared()
        self._build()
        for run in self._live():
            run.before = run.objects
        self._each(Run.begin)
        actions = {run.case.name: run.case.action for run in self._live()}
        releases = {name: each["release"] for name, each in actions.items() if "release" in each}
        complaints = apply_releases(self._plane, releases) if releases else {}
        while any(run.goes_on for run in self._live()):
            self._settle(QUIET)
            self._each(Run.advance)
        raced = [run.case.name for run in self._live() if is_over_quota(run.objects)]
        self.dropped |= dict.fromkeys(raced, "over quota: admission lost a race")
        return {
            run.case.name: {
                "objects": sorted(
                    [*shared, *map(without_nudge, run.before)], key=lambda o: ORDER[o["kind"]]
                ),
                **run.outcome(complaints.get(run.case.name, [])),
            }
            for run in self._live()
        }

    def _create_shared(self) -> list[Obj]:
        created = []
        for obj in self._shared:
            if obj["kind"] == "StorageClass":
                time.sleep(1.1)  # The newest default class wins, to the second.
            create(self._plane, obj)
            created.append(self._plane.request("GET", path_of(obj))[1])
            del created[-1]["metadata"]["managedFields"]
        return created

    def _build(self) -> None:
        def makes_pods(step: Step) -> bool:
            return not isinstance(step, dict) or step["kind"] in (*WORKLOADS, "Pod")

        def take(stage: int, pods: bool) -> None:
            def steps(case: Case) -> list[Step]:
                listed = case.stages[stage] if stage < len(case.stages) else []
                return [step for step in listed if makes_pods(step) == pods]

            self._each(lambda run: run.take(steps(run.case)))

        stages = max(len(run.case.stages) for run in self._live())
        for stage in range(stages):
            take(stage, pods=False)
            self._settle(0)
            take(stage, pods=True)
            self._settle(QUIET if stage == stages - 1 else 0)

    def _live(self) -> list[Run]:
        return [run for name, run in self._runs.items() if name not in self.dropped]

    def _guarded(self, run: Run, work: Callable[[Run], None]) -> None:
        with run.lock:
            try:
                work(run)
            except Refused as error:
                self.dropped.setdefault(run.case.name, f"refused: {error}")
            except Exception as error:
                self._failure = error

    def _each(self, work: Callable[[Run], None]) -> None:
        list(self._pool.map(lambda run: self._guarded(run, work), self._live()))

    def _enqueue(self, name: str) -> None:
        def sync(run: Run) -> None:
            self._queued.discard(name)
            run.sync()

        if name in self._runs and name not in self._queued and name not in self.dropped:
            self._queued.add(name)
            self._pool.submit(self._guarded, self._runs[name], sync)

    def _settle(self, quiet: float) -> None:
        """Wait until no case is owed anything and the whole batch has been still for a while.

        A busy controller can leave one case alone for long, but not all of them.
        """
        began = time.monotonic()
        nudged_at = 0.0
        while True:
            time.sleep(0.25)
            if failure := self._failure or self._mirror.failure:
                raise failure
            now = time.monotonic()
            changes = {
                r.case.name: self._mirror.changed_at.get(r.case.name, 0) for r in self._live()
            }
            if now - began > DEADLINE:
                restless = (name for name, when in changes.items() if now - when < PATIENCE)
                self.dropped |= dict.fromkeys(restless, "never still: it keeps changing")
                return
            last_change = max([began, *changes.values()])
            if now - last_change < LULL or self._queued:
                continue
            if nudged_at < last_change:
                self._each(Run.nudge)
                nudged_at = time.monotonic()
            if quiet and now - nudged_at < quiet - LULL:
                continue
            owed = {run.case.name: what for run in self._live() if (what := run.waits_for())}
            if not owed or now - last_change > PATIENCE:
                self.dropped |= {name: f"not settled: {what}" for name, what in owed.items()}
                return
            time.sleep(0.5)


def run_batch(cases: list[Case]) -> tuple[dict[str, Obj], dict[str, str]]:
    """Returns what was recorded of each case, and why the others were dropped."""
    with ControlPlane(APISERVER_FLAGS) as plane, injector(plane):
        start_components(plane)
        with ThreadPoolExecutor(THREADS) as pool:
            batch = Batch(plane, pool, cases)
            return batch.run(), batch.dropped
