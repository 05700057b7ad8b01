"""`berth what-if` on clusters that are small enough to work the answers out on paper.

Unless a test says otherwise, a node has 4 cores and a pod asks for 1.
"""

import pytest
from manifests import (
    GI,
    HOST,
    ZONE,
    apart,
    as_list,
    ask,
    node,
    over_zones,
    pod,
    pod_spec,
    running,
    thing,
    workload,
)

EXAMPLE = "examples/what-if/cluster.yaml"
WEB = {"matchLabels": {"app": "web"}}
APART = apart({"app": "web"})
OVER_ZONES = [over_zones({"app": "web"})]
URGENT = thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1000)


def nodes(names, **fields):
    return [node(name, **fields) for name in names]


def replicas(hosts, app="web", **fields):
    """Running pods of a Deployment, named APP-0 and so on, one for each letter."""
    labels = {"app": app, "pod-template-hash": "5d8f"}
    return [
        running(pod(f"{app}-{i}", labels=labels, **fields), on, f"ReplicaSet/{app}-5d8f")
        for i, on in enumerate(hosts)
    ]


def deployed(hosts, strategy=None, **fields):
    """The Deployment web, and its pods."""
    web = workload("Deployment", "web", pod_spec(**fields), replicas=len(hosts), strategy=strategy)
    return [web, *replicas(hosts, **fields)]


def members(kind, name, hosts, cpu="1"):
    return [
        running(pod(f"{name}-{i}", cpu, labels={"app": name}), on, f"{kind}/{name}")
        for i, on in enumerate(hosts)
    ]


def budget(name="web", **spec):
    return thing("PodDisruptionBudget", name, "policy/v1", spec={"selector": WEB, **spec})


def quota(hard):
    return thing("ResourceQuota", "team", spec={"hard": hard})


def rolling(surge, unavailable):
    return {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}


def short(name):
    return name.removeprefix("default/")


def moves(answer):
    return [(short(move["pod"]), move["from"], move["to"]) for move in answer["moves"]]


def blocked(answer):
    return {short(each["pod"]): each["kind"] for each in answer["blockedBy"]}


def stranded(answer):
    return [(loss["value"], [*map(short, loss["stranded"])]) for loss in answer["domains"]]


class TestCapacity:
    def test_room_is_counted_node_by_node_and_not_in_total(self):
        # 3 + 4 cores are free, which would be 3 pods of 2.1 cores if they could be split.
        big = workload("Deployment", "big", pod_spec("2100m"), replicas=0)
        answer = ask("what-if capacity deploy/big", *nodes("ab"), *replicas("a"), big)
        assert (answer["replicas"], answer["nodes"]) == (2, {"a": 1, "b": 1})
        assert "2 Insufficient cpu" in answer["limitedBy"]

    def test_the_replicas_that_are_lacking_come_first(self):
        web = workload("Deployment", "web", replicas=3)
        answer = ask("what-if capacity deploy/web", node("a"), web)
        assert (answer["replicas"], answer["backlog"]) == (1, {"placed": 3, "pending": 0})

    def test_anti_affinity_stops_it(self):
        answer = ask("what-if capacity deploy/web", *nodes("abc"), *deployed("a", affinity=APART))
        assert answer["nodes"] == {"b": 1, "c": 1}
        assert "anti-affinity" in answer["limitedBy"]

    def test_the_smallest_zone_limits_a_spread(self):
        cluster = [node("a", "2"), node("b", "16", zone="b")]
        web = deployed("", topologySpreadConstraints=OVER_ZONES)
        assert ask("what-if capacity deploy/web", *cluster, *web)["nodes"] == {"a": 2, "b": 3}

    @pytest.mark.parametrize("subject", ["deploy/web", "web-0"])
    def test_a_quota_stops_it(self, subject):
        limit = quota({"requests.cpu": "3500m"})
        answer = ask(f"what-if capacity {subject}", *nodes("ab"), *deployed("a"), limit)
        assert (answer["replicas"], answer["nodes"]) == (2, {"a": 1, "b": 1})
        assert "exceeded quota: team" in answer["limitedBy"]

    def test_a_limit_range_gives_the_copies_their_request(self):
        limits = [{"type": "Container", "defaultRequest": {"cpu": "2"}}]
        defaults = thing("LimitRange", "defaults", spec={"limits": limits})
        bare = workload("Deployment", "web", {"containers": [{"name": "main", "image": "app:1"}]})
        assert ask("what-if capacity deploy/web", *nodes("ab"), defaults, bare)["replicas"] == 3

    def test_a_namespace_may_have_the_name_of_a_kind(self):
        task = running(pod("task"), "a", namespace="jobs")
        assert ask("what-if capacity jobs/task", node("a"), task)["replicas"] == 3

    def test_only_whole_sets_count(self):
        # A set is 3 cores: the third one's web would fit, and its db not.
        db = workload("StatefulSet", "db", pod_spec("2"), replicas=0)
        answer = ask("what-if capacity deploy/web sts/db", node("a", "8"), *deployed(""), db)
        assert (answer["replicas"], answer["nodes"]) == (2, {"a": 4})
        assert answer["stopped"] == "statefulset/default/db"

    def test_room_that_takes_preemption_is_named_but_not_counted(self):
        cluster = [node("a"), URGENT, *replicas("a", "batch", cpu="3")]
        web = deployed("", priorityClassName="urgent")
        answer = ask("what-if capacity deploy/web", *cluster, *web)
        assert (answer["replicas"], answer["wouldPreempt"]) == (1, ["default/batch-0"])


class TestDrain:
    def test_pods_go_only_to_nodes_that_are_not_drained(self):
        answer = ask("what-if drain a b", *nodes("abc"), *replicas("ab"))
        assert moves(answer) == [("web-0", "a", "c"), ("web-1", "b", "c")]

    def test_nodes_are_selected_by_label(self):
        cluster = [*nodes("ab"), node("c", zone="c"), *replicas("ab")]
        assert ask(f"what-if drain -l {ZONE}=a", *cluster) == ask("what-if drain a b", *cluster)

    def test_the_node_that_is_drained_first_gets_the_last_room(self):
        cluster = [*nodes("ab"), node("c", "1"), *replicas("ab")]
        answer = ask("what-if drain b a", *cluster)
        assert moves(answer) == [("web-1", "b", "c"), ("web-0", "a", None)]
        assert "1 Insufficient cpu" in answer["moves"][1]["message"]

    def test_daemons_and_static_pods_stay(self):
        static = running(pod("etcd"), "a", annotations={"kubernetes.io/config.mirror": "1"})
        answer = ask("what-if drain a", *nodes("ab"), static, *members("DaemonSet", "logs", "a"))
        assert (answer["moves"], answer["blockedBy"], answer["staying"]) == ([], [], 2)

    def test_bare_pods_and_local_storage_block_it_until_they_are_given_up(self):
        scratch = replicas("a", volumes=[{"name": "tmp", "emptyDir": {}}])
        cluster = [*nodes("ab"), running(pod("bare"), "a"), *scratch]
        answer = ask("what-if drain a", *cluster)
        assert blocked(answer) == {"bare": "NoController", "web-0": "LocalStorage"}
        answer = ask("what-if drain a --force --delete-emptydir-data", *cluster)
        assert (moves(answer), answer["deleted"]) == ([("web-0", "a", "b")], ["default/bare"])

    def test_a_terminating_pod_neither_blocks_nor_moves(self):
        going = running(pod("bare"), "a", deletionTimestamp="2025-01-01T00:00:00Z")
        answer = ask("what-if drain a", *nodes("ab"), going)
        assert (answer["moves"], answer["blockedBy"], answer["deleted"]) == ([], [], [])

    def test_a_budget_paces_the_evictions(self):
        answer = ask("what-if drain a", *nodes("ab"), *deployed("aaa"), budget(maxUnavailable=2))
        assert [move["wave"] for move in answer["moves"]] == [1, 1, 2]

    def test_a_budget_is_counted_from_the_pods_and_not_from_its_status(self):
        stale = budget(minAvailable=2) | {"status": {"disruptionsAllowed": 5}}
        cluster = [*nodes("ab"), *deployed("ab"), stale]
        [blocker] = ask("what-if drain a", *cluster)["blockedBy"]
        assert blocker["reason"] == "PodDisruptionBudget default/web needs 2 healthy pods and has 2"
        assert moves(ask("what-if drain a --disable-eviction", *cluster)) == [("web-0", "a", "b")]

    def test_a_stranded_pod_uses_up_the_budget(self):
        cluster = [*nodes("abc"), *deployed("abc", affinity=APART), budget(maxUnavailable=1)]
        answer = ask("what-if drain a b", *cluster)
        assert moves(answer) == [("web-0", "a", None)]
        assert blocked(answer) == {"web-1": "DisruptionBudget"}

    def test_two_budgets_over_one_pod_block_it(self):
        budgets = [budget(name, maxUnavailable=1) for name in ("one", "two")]
        [blocker] = ask("what-if drain a", *nodes("ab"), *deployed("a"), *budgets)["blockedBy"]
        assert "default/one, default/two" in blocker["reason"]

    @pytest.mark.parametrize(("policy", "blockers"), [("IfHealthyBudget", 1), ("AlwaysAllow", 0)])
    def test_an_unready_pod_goes_as_the_policy_says(self, policy, blockers):
        [sick] = replicas("a")
        sick["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
        guard = budget(minAvailable=1, unhealthyPodEvictionPolicy=policy)
        assert len(ask("what-if drain a", *nodes("ab"), sick, guard)["blockedBy"]) == blockers

    def test_a_preempted_pod_is_followed_too(self):
        cluster = [*nodes("ab"), node("c", "2"), *replicas("b", "batch", cpu="2")]
        answer = ask("what-if drain a", *cluster, *replicas("a", cpu="3", priority=1000))
        assert moves(answer) == [("web-0", "a", "b"), ("batch-0", "b", "c")]
        assert answer["moves"][1]["preemptedBy"] == "default/web-0"

    def test_a_pod_that_comes_back_is_pointed_out(self):
        answer = ask(
            "what-if drain a", node("a"), *replicas("a", tolerations=[{"operator": "Exists"}])
        )
        assert moves(answer) == [("web-0", "a", "a")]
        assert "onto a cordoned node" in answer["summary"]

    def test_no_promise_is_made_for_an_unknown_controller(self):
        [move] = ask("what-if drain a", *nodes("ab"), *members("Cluster", "db", "a"))["moves"]
        assert (move["to"], move["message"]) == ("b", "if its Cluster recreates it")

    def test_the_configuration_chooses_the_node(self):
        cluster = [*nodes("abc"), *replicas("a"), *replicas("c", "other", cpu="2", memory="8Gi")]
        packing = "--config examples/config/most-allocated.yaml"
        assert moves(ask("what-if drain a", *cluster)) == [("web-0", "a", "b")]
        assert moves(ask(f"what-if drain a {packing}", *cluster)) == [("web-0", "a", "c")]


class TestOutage:
    def test_the_worst_comes_first(self):
        # Without b, a has 1 core for 4 pods. Without a, b has 2 for 3.
        cluster = [node("a"), node("b", "6", zone="b"), *replicas("aaabbbb")]
        assert stranded(ask("what-if outage", *cluster)) == [
            ("b", ["web-4", "web-5", "web-6"]),
            ("a", ["web-2"]),
        ]

    def test_each_loss_starts_from_the_whole_cluster(self):
        answer = ask(f"what-if outage --by {HOST}", *nodes("abc"), *replicas("ab", cpu="4"))
        assert stranded(answer) == [("a", []), ("b", []), ("c", [])]

    def test_a_volume_ties_a_pod_to_its_zone(self, berth):
        answer = berth("what-if", "outage", "-f", EXAMPLE, "-o", "json").json
        assert stranded(answer) == [("east", ["db-0", "web-a", "web-b"]), ("west", ["web-c"])]
        assert "PersistentVolume's node affinity" in answer["domains"][0]["reasons"]["default/db-0"]

    def test_it_is_the_victim_of_preemption_that_is_stranded(self):
        pods = [*replicas("a", cpu="3", priority=1000), *replicas("b", "batch", cpu="3")]
        answer = ask(f"what-if outage --by {HOST}", *nodes("ab"), *pods)
        assert stranded(answer) == [("a", ["batch-0"]), ("b", ["batch-0"])]
        assert [loss["preempted"] for loss in answer["domains"]] == [1, 0]

    def test_a_bare_pod_is_lost_and_a_daemon_is_not_missed(self):
        pods = [running(pod("bare"), "a"), *members("DaemonSet", "logs", "ab")]
        answer = ask(f"what-if outage --by {HOST}", *nodes("ab"), *pods)
        assert stranded(answer) == [("a", ["bare"]), ("b", [])]

    def test_an_unreachable_zone_still_counts_for_spreading(self):
        pods = replicas("ab", topologySpreadConstraints=OVER_ZONES)
        cluster = [node("a"), node("b", zone="b"), *pods]
        assert stranded(ask("what-if outage", *cluster)) == [("a", ["web-0"]), ("b", ["web-1"])]
        assert stranded(ask("what-if outage --delete-nodes", *cluster)) == [("a", []), ("b", [])]

    def test_no_toleration_gets_a_pod_onto_a_lost_node(self):
        pods = replicas("a", tolerations=[{"operator": "Exists"}])
        assert stranded(ask("what-if outage", node("a"), *pods)) == [("a", ["web-0"])]

    def test_nodes_without_the_label_survive(self):
        cluster = [node("a", labels={"rack": "1"}), node("b"), *replicas("a")]
        answer = ask("what-if outage --by rack", *cluster)
        assert (stranded(answer), answer["unlabelled"]) == ([("1", [])], 1)


class TestRollout:
    @staticmethod
    def cures(answer):
        assert all(cure["completes"] for cure in answer["cures"])
        return [cure["setting"] for cure in answer["cures"]]

    def test_anti_affinity_leaves_no_node_to_surge_onto(self):
        web = deployed("abc", affinity=APART)
        answer = ask("what-if rollout deploy/web", *nodes("abc"), *web)
        assert (answer["restart"], answer["completes"], answer["updated"]) == (True, False, 0)
        assert "anti-affinity" in answer["message"]
        assert self.cures(answer) == ["spec.strategy.rollingUpdate.maxUnavailable: 1"]
        assert ask("what-if rollout deploy/web", *nodes("abcd"), *web)["completes"]

    @pytest.mark.parametrize("strategy", [rolling(1, 1), rolling(0, "34%"), {"type": "Recreate"}])
    def test_a_strategy_that_frees_a_node_first_completes(self, strategy):
        web = deployed("abc", strategy, affinity=APART)
        answer = ask("what-if rollout deploy/web", *nodes("abc"), *web)
        assert (answer["completes"], answer["nodes"]) == (True, {"a": 1, "b": 1, "c": 1})

    def test_a_quota_without_headroom_hangs_it(self):
        answer = ask("what-if rollout deploy/web", node("a"), *deployed("aa"), quota({"pods": "2"}))
        assert "exceeded quota: team" in answer["message"]
        assert self.cures(answer) == ["spec.strategy.rollingUpdate.maxUnavailable: 1"]

    def test_a_version_that_is_too_large_has_no_cure(self):
        # Two new pods fit as the old ones go. The third would need 9 cores of the 7.
        larger = workload("Deployment", "web", pod_spec("3"), replicas=3, strategy=rolling(1, 1))
        answer = ask("what-if rollout deploy/web", node("a", "7"), *deployed("aaa"), larger)
        assert (answer["restart"], answer["completes"], answer["cures"]) == (False, False, [])
        assert (answer["updated"], answer["old"]) == (2, 0)

    @pytest.mark.parametrize(
        ("count", "setting"), [(5, "rollingUpdate.maxUnavailable: 3"), (3, "type: Recreate")]
    )
    def test_the_cure_gives_up_as_few_pods_as_it_can(self, count, setting):
        # The quota is overdrawn by two pods, so three must go before a new one is let in.
        limit = quota({"requests.cpu": str(count - 2)})
        smaller = workload("Deployment", "web", pod_spec("1m"), replicas=count)
        smaller["spec"]["strategy"] = rolling(1, 0)
        cluster = [node("a", "8"), limit, *deployed("a" * count), smaller]
        [cure] = self.cures(ask("what-if rollout deploy/web", *cluster))
        assert setting in cure

    def test_a_paused_deployment_has_to_be_resumed(self):
        web = workload("Deployment", "web", replicas=1, paused=True)
        answer = ask("what-if rollout deploy/web", node("a"), web, *replicas("a"))
        assert (answer["completes"], self.cures(answer)) == (False, ["spec.paused: false"])

    def test_old_pods_skew_the_new_ones(self):
        # The zones tie at 1 each, and a, being larger, gets the first new pod. Its old one goes.
        # They tie again, a gets the second too, and then b's old pod goes.
        web = deployed("ab", topologySpreadConstraints=OVER_ZONES)
        answer = ask("what-if rollout deploy/web", node("a", "64"), node("b", "2", zone="b"), *web)
        assert (answer["completes"], answer["nodes"]) == (True, {"a": 2})
        assert answer["skews"] == [{"topologyKey": ZONE, "maxSkew": 1, "skew": 2, "fullest": "a"}]
        [cure] = answer["cures"]
        assert "matchLabelKeys: [pod-template-hash]" in cure["setting"]
        assert (cure["nodes"], cure["skews"]) == ({"a": 1, "b": 1}, [])

    def test_the_surge_may_preempt(self):
        web = deployed("a", priorityClassName="urgent", priority=1000)
        cluster = [node("a"), URGENT, *replicas("a", "batch", cpu="3"), *web]
        answer = ask("what-if rollout deploy/web", *cluster)
        assert (answer["completes"], answer["preempted"]) == (True, ["default/batch-0"])

    def test_a_stateful_set_goes_from_the_top_and_stops_at_the_first_that_is_stuck(self):
        cluster = [node("a", "1"), node("b", "1"), node("c"), *members("StatefulSet", "db", "abc")]
        old, new = (workload("StatefulSet", "db", pod_spec(cpu), replicas=3) for cpu in "13")
        answer = ask("what-if rollout sts/db", *cluster, old, new)
        assert (answer["completes"], answer["nodes"]) == (False, {"a": 1, "c": 1})
        new["spec"]["updateStrategy"] = {"rollingUpdate": {"partition": 2}}
        answer = ask("what-if rollout sts/db", *cluster, old, new)
        assert (answer["completes"], answer["updated"], answer["old"]) == (True, 1, 2)

    @pytest.mark.parametrize(("policy", "updated"), [("OrderedReady", 0), ("Parallel", 2)])
    def test_only_an_ordered_stateful_set_waits_for_an_unready_pod(self, policy, updated):
        pods = members("StatefulSet", "db", "aa")
        pods[0]["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
        db = workload("StatefulSet", "db", replicas=2, podManagementPolicy=policy)
        answer = ask("what-if rollout sts/db", node("a"), db, *pods)
        assert (answer["completes"], answer["updated"]) == (updated == 2, updated)

    def test_a_parallel_stateful_set_is_updated_down_to_a_gap_that_it_cannot_fill(self):
        first, _, last = members("StatefulSet", "db", "aaa")
        old, new = (
            workload("StatefulSet", "db", spec, replicas=3, podManagementPolicy="Parallel")
            for spec in (pod_spec(), pod_spec(memory="2Gi"))
        )
        answer = ask("what-if rollout sts/db", node("a", "2"), old, new, first, last)
        assert (answer["completes"], answer["updated"], answer["old"]) == (False, 1, 1)

    def test_on_delete_replaces_nothing(self):
        db = workload("StatefulSet", "db", updateStrategy={"type": "OnDelete"})
        answer = ask("what-if rollout sts/db", node("a"), db, *members("StatefulSet", "db", "a"))
        assert self.cures(answer) == ["spec.updateStrategy.type: RollingUpdate"]

    def test_a_daemon_set_cannot_surge_on_a_full_node(self):
        logs = workload("DaemonSet", "logs", pod_spec("3"), updateStrategy=rolling(1, 0))
        pods = members("DaemonSet", "logs", "ab", "3")
        answer = ask("what-if rollout ds/logs", node("a", "8"), node("b"), logs, *pods)
        assert (answer["completes"], answer["updated"], answer["old"]) == (False, 1, 1)
        assert self.cures(answer) == [
            "spec.updateStrategy.rollingUpdate: {maxSurge: 0, maxUnavailable: 1}"
        ]


class TestAddNodes:
    FULL = (node("a"), *replicas("a", "filler", cpu="4"))

    def test_none_is_added_if_all_fit(self):
        answer = ask("what-if add-nodes --like a", node("a"), pod("one"))
        assert (answer["nodes"], answer["stillPending"]) == (0, [])

    def test_pods_are_not_split_between_nodes(self):
        web = workload("Deployment", "web", pod_spec("2100m"), replicas=10)
        assert ask("what-if add-nodes --like a", *self.FULL, web)["nodes"] == 10

    def test_each_copy_pays_for_its_daemons(self):
        web = workload("Deployment", "web", replicas=12)
        assert ask("what-if add-nodes --like a", *self.FULL, web)["nodes"] == 3
        others = [node("a"), *replicas("a", "filler", cpu="3"), web]
        daemon = members("DaemonSet", "logs", "a")
        for known in ([workload("DaemonSet", "logs")], []):
            answer = ask("what-if add-nodes --like a", *others, *daemon, *known)
            assert (answer["nodes"], answer["room"]["cpu"]) == (4, 3000)

    def test_each_copy_has_its_own_host_name(self):
        web = workload("Deployment", "web", pod_spec("1m", affinity=APART), replicas=7)
        answer = ask("what-if add-nodes --like a", *self.FULL, web)
        assert answer["nodes"] == len({each["node"] for each in answer["placements"]}) == 7

    def test_a_copy_keeps_the_taints_of_its_pool_but_not_a_cordon(self):
        cordoned = node("a", unschedulable=True)
        tainted = node("b", taints=[{"key": "gpu", "effect": "NoSchedule"}])
        assert ask("what-if add-nodes --like a", cordoned, tainted, pod("one"))["nodes"] == 1
        answer = ask("what-if add-nodes --like b", cordoned, tainted, pod("one"))
        assert (answer["nodes"], answer["stillPending"]) == (0, ["default/one"])

    def test_pods_that_no_number_would_help_are_set_apart(self):
        pods = [pod("fine"), pod("huge", "5"), pod("picky", nodeSelector={"disk": "ssd"})]
        answer = ask("what-if add-nodes --like a", *self.FULL, *pods)
        assert (answer["nodes"], answer["stillPending"]) == (1, ["default/huge", "default/picky"])

    def test_a_spread_gets_copies_in_each_zone(self):
        spread = pod_spec("4", topologySpreadConstraints=OVER_ZONES)
        web = workload("Deployment", "web", spread, replicas=4)
        answer = ask("what-if add-nodes --like a", *self.FULL, node("b", "1", zone="b"), web)
        assert (answer["nodes"], answer["stillPending"]) == (4, [])

    def test_copies_have_migrated_the_plugins_that_their_model_has(self):
        migrated = {"storage.alpha.kubernetes.io/migrated-plugins": "kubernetes.io/aws-ebs"}
        drivers = thing("CSINode", "a", "storage.k8s.io/v1")
        drivers["metadata"]["annotations"] = migrated
        disk = {"awsElasticBlockStore": {"volumeID": "vol-1"}}
        volume = thing("PersistentVolume", "old", labels={ZONE: "a"}, spec=disk)
        claim = thing("PersistentVolumeClaim", "old", spec={"volumeName": "old"})
        db = pod("db", volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "old"}}])
        answer = ask("what-if add-nodes --like a", *self.FULL, drivers, volume, claim, db)
        assert answer["stillPending"] == ["default/db"]  # The model lacks the driver's zone label.

    def test_no_node_helps_a_pod_that_a_quota_refuses(self):
        answer = ask("what-if add-nodes --like a", *self.FULL, quota({"pods": "1"}), pod("one"))
        assert answer["nodes"] == 0
        assert "exceeded quota" in answer["reasons"]["default/one"]


class TestRepack:
    def test_the_least_used_nodes_are_emptied(self):
        answer = ask("what-if repack", *nodes("abc"), *replicas("abcc"))
        assert answer["emptied"] == ["a", "b"]
        assert moves(answer) == [("web-0", "a", "c"), ("web-1", "b", "c")]
        assert (answer["freed"]["cpu"], answer["freed"]["memory"]) == (8000, 32 * GI)

    @pytest.mark.parametrize("fields", [{"cpu": "2100m"}, {"affinity": APART}], ids=str)
    def test_room_in_total_is_not_enough(self, fields):
        answer = ask("what-if repack", *nodes("abc"), *replicas("abc", **fields))
        assert (answer["emptied"], len(answer["kept"])) == ([], 3)

    def test_a_daemon_does_not_keep_its_node(self):
        pods = [*members("DaemonSet", "logs", "ab"), *replicas("b")]
        answer = ask("what-if repack", *nodes("ab"), *pods)
        assert (answer["emptied"], answer["moves"]) == (["a"], [])

    def test_what_would_block_a_drain_keeps_a_node(self):
        master = node("c", labels={"node-role.kubernetes.io/control-plane": ""})
        pods = [running(pod("bare"), "a"), *deployed("b"), budget(minAvailable=1)]
        answer = ask("what-if repack", *nodes("ab"), master, *pods)
        kept = [(each["node"], each["pod"]) for each in answer["kept"]]
        assert kept == [("a", "default/bare"), ("b", "default/web-0"), ("c", None)]

    def test_the_control_plane_is_known_by_its_taint_too(self):
        taint = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
        assert ask("what-if repack", node("a", taints=[taint]), node("b"))["emptied"] == ["b"]

    def test_nothing_is_preempted(self):
        pods = [*replicas("a", cpu="3", priority=1000), *replicas("b", "batch", cpu="3")]
        assert ask("what-if repack", *nodes("ab"), *pods)["emptied"] == []

    def test_only_selected_nodes_are_emptied(self):
        cluster = [node("a"), node("b", zone="b"), *replicas("abb")]
        answer = ask(f"what-if repack -l {ZONE}=b", *cluster)
        assert moves(answer) == [("web-1", "b", "a"), ("web-2", "b", "a")]
        assert answer["summary"].endswith("which leaves 1 node.")


def test_a_template_that_names_its_node_ties_the_pod_to_it():
    cluster = [*nodes("ab"), *deployed("a", nodeName="a")]
    assert blocked(ask("what-if drain a", *cluster)) == {"web-0": "NodeName"}
    assert stranded(ask(f"what-if outage --by {HOST}", *cluster)) == [("a", ["web-0"]), ("b", [])]
    assert ask("what-if repack", *cluster)["emptied"] == ["b"]


@pytest.mark.parametrize(
    "question",
    ["capacity deploy/web", "drain a", "outage", "rollout deploy/web", "add-nodes --like a"],
)
def test_what_cannot_be_evaluated_is_not_said_not_to_fit(berth, question):
    claims = [{"name": "gpu", "resourceClaimName": "gpu"}]
    web = workload("Deployment", "web", pod_spec(resourceClaims=claims), replicas=2)
    cluster = as_list(node("a"), node("b", zone="b"), web, *replicas("a", resourceClaims=claims))
    result = berth("what-if", *question.split(), "-f", "-", "-o", "json", stdin=cluster)
    assert result.code == 1
    assert "berth cannot evaluate" in result.json["summary"]
    assert "resourceClaims" in result.out


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("capacity deploy/worker --at-least 6", 0),
        ("capacity deploy/worker --at-least 7", 1),
        ("capacity deploy/web", 1),
        ("drain west-2", 0),
        ("drain west-1", 1),
        ("outage", 1),
        (f"outage --by {HOST} -l {HOST}=west-2", 0),
        ("rollout deploy/worker", 0),
        ("rollout deploy/web", 1),
        ("add-nodes --like west-2", 0),
        ("add-nodes --like west-2 -f examples/what-if/batch.yaml", 1),
        ("repack", 0),
    ],
)
def test_every_form_of_an_answer_has_its_exit_code(berth, question, code):
    results = {
        form: berth("what-if", *question.split(), "-f", EXAMPLE, "-o", form)
        for form in ("table", "wide", "json", "yaml", "csv")
    }
    assert {(result.code, result.err) for result in results.values()} == {(code, "")}
    assert " ".join(results["table"].out.split()).startswith(results["json"].json["summary"])


@pytest.mark.parametrize(
    ("question", "complaint"),
    [
        ("capacity deploy/none", "there is no Deployment default/none"),
        ("capacity ds/logs", "runs once on a node"),
        ("capacity logs-a", "runs once on a node"),
        ("capacity deploy/web --at-least -1", "--at-least"),
        ("drain", "name the nodes"),
        ("drain east-1 -l tier=front", "not both"),
        ("drain east", "did you mean east-1"),
        ("drain -l tier=back", "no node has the labels tier=back"),
        ("outage --by rack", "no node has the label rack"),
        ("rollout web-a", "cannot be rolled out"),
        ("add-nodes", "--like"),
        ("add-nodes --like north-1", "there is no node north-1"),
    ],
)
def test_a_bad_question_is_refused(berth, question, complaint):
    result = berth("what-if", *question.split(), "-f", EXAMPLE)
    assert (result.code, result.out) == (2, "")
    assert complaint in result.err


def test_a_rollout_says_that_injected_containers_are_unknown():
    mesh = thing("Namespace", "default", labels={"istio-injection": "enabled"})
    answer = ask("what-if rollout deploy/web", node("a"), mesh, workload("Deployment", "web"))
    assert [each["kind"] for each in answer["unchecked"]] == ["injection"]


def test_a_rollout_is_shown_wave_by_wave():
    strategy = {"rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
    web = workload("Deployment", "web", replicas=5, strategy=strategy)
    steps = ask("what-if rollout deploy/web", node("a", "9"), web)["steps"]
    assert [list(each.values()) for each in steps] == [[2, 0, 2], [2, 2, 4], [1, 2, 5], [0, 1, 5]]
