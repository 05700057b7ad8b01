"""The commands that a recorded outcome judges, and what is compared in each one's answer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from outcome_objects import app_named
from scenario_kit import HOST, ZONE, Obj


@dataclass
class Differences:
    lines: list[str] = field(default_factory=list)
    false_yes: bool = False

    def same(self, what: str, wanted: object, actual: object) -> None:
        if wanted != actual:
            self.lines.append(f"{what}: want {wanted!r}, got {actual!r}")

    def verdict(self, what: str, wanted: bool, actual: bool) -> None:
        self.same(what, wanted, actual)
        self.false_yes |= actual and not wanted

    def exit_code(self, yes: bool, actual: int) -> None:
        self.same("exit code", 0 if yes else 1, actual)
        self.false_yes |= actual == 0 and not yes


def is_yes(expect: Obj) -> bool:
    return all(each.get("ok", each.get("completes", True)) for each in expect.values())


def by_app(pods: Iterable[str], but: Iterable[str] = ()) -> dict[str, int]:
    return {app: n for app, n in Counter(map(app_named, set(pods))).items() if app not in but}


def compare_check(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.verdict("ok", expect["ok"], got["ok"])
    found.exit_code(expect["ok"], exit_code)
    workloads = {each["object"]: each["rollsOut"] for each in got["workloads"]}
    for each in got["workloads"]:
        is_harmless = each["rollsOut"] and not each["displaced"]
        found.verdict(f"ok of {each['object']}", is_harmless, each["ok"])
    found.same("workloads", sorted(expect["workloads"]), sorted(workloads))
    for name in expect["workloads"].keys() & workloads.keys():
        found.verdict(f"rollsOut of {name}", expect["workloads"][name], workloads[name])
    found.same("displaced", expect["displaced"], by_app(got["displaced"]))


def compare_schedule(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    pods = [pod for pod in got["pods"] if pod["status"] == "scheduled"]
    placed = by_app(f"{pod['namespace']}/{pod['name']}" for pod in pods)
    for app, count in expect["placed"].items():
        found.same(f"pods of {app} that get a node", count, placed.get(app, 0))
        found.false_yes |= exit_code == 0 and placed.get(app, 0) > count


def compare_rollout(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.verdict("completes", expect["completes"], got["completes"])
    found.exit_code(expect["completes"], exit_code)
    for key in ("wanted", "updated", "old"):
        found.same(key, expect[key], got[key])


def compare_drain(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.exit_code(expect["ok"], exit_code)
    failed = expect["failedJobs"]
    if "blocked" in expect:
        blocked = (each["pod"] for each in got["blockedBy"])
        found.same("blocked", expect["blocked"], by_app(blocked, but=failed))
    if "lacking" in expect:
        lacking = [move["pod"] for move in got["moves"] if move["to"] is None] + got["deleted"]
        found.same("stranded or deleted", expect["lacking"], by_app(lacking, but=failed))


def compare_outage(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.exit_code(expect["ok"], exit_code)
    (domain,) = got["domains"]
    found.same("stranded", expect["lacking"], by_app(domain["stranded"], but=expect["failedJobs"]))


def compare_upgrade(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.verdict("completes", expect["completes"], got["completes"])
    found.exit_code(expect["completes"], exit_code)
    for key in ("waves", "replaced"):
        found.same(key, expect[key], got[key])
    failed = expect["failedJobs"]
    found.same("waited", expect["waited"], sorted(by_app(got["waited"], but=failed)))
    found.false_yes |= bool(expect["waited"]) and not got["waited"]
    lacking = by_app(got["stranded"] + got["deleted"], but=failed)
    found.same("stranded or deleted", expect["lacking"], lacking)


def compare_scale(expect: Obj, got: Obj, exit_code: int, found: Differences) -> None:
    found.verdict("fits", expect["ok"], got["fits"])
    found.exit_code(expect["ok"], exit_code)
    reached = {each["object"]: each["reached"] for each in got["workloads"]}
    found.same("reached", expect["reached"], reached)
    found.same("stillPending", expect["lacking"], by_app(got["stillPending"]))


COMPARISONS: dict[str, Callable[[Obj, Obj, int, Differences], None]] = {
    "check": compare_check,
    "schedule": compare_schedule,
    "rollout": compare_rollout,
    "drain": compare_drain,
    "outage": compare_outage,
    "upgrade": compare_upgrade,
    "scale": compare_scale,
}


def upgrade_arguments(action: Obj, types: str) -> list[str]:
    pace = [f"--max-surge={action['surge']}", f"--max-unavailable={action['unavailable']}"]
    onto = ["--like", action["like"]] if "like" in action else ["--types", types] if types else []
    return ["-l", f"{HOST} in ({','.join(action['nodes'])})", *pace, *onto, *action["flags"]]


def arguments(question: str, action: Obj, cluster: str, release: str, types: str) -> list[str]:
    """berth's arguments for a key of `expect`, given the files of the case."""
    files = ["-f", cluster, *(["-f", release] if "release" in action else [])]
    match question:
        case "check":
            return ["check", release, "-f", cluster]
        case "schedule":
            return ["schedule", *files]
        case "rollout":
            kind, namespace, name = action["workload"].split("/")
            return ["what-if", "rollout", f"{kind}/{name}", "-n", namespace, *files]
        case "upgrade":
            return ["what-if", "upgrade", *upgrade_arguments(action, types), *files]
        case "scale":
            counts = [f"{name}={count}" for name, count in action["replicas"].items()]
            return ["what-if", "scale", *(counts or ["--hpa-max"]), *files]
        case "drain":
            return ["what-if", "drain", *action["nodes"], *action["flags"], *files]
    return ["what-if", "outage", "-l", f"{ZONE}={action['zone']}", *action["flags"], *files]
