"""The chart in deploy/helm: real helm installs it into a real API server, and berth then runs."""

import itertools
import json
import os
import re
import secrets
import subprocess

import pytest
import yaml
from conftest import ROOT
from control_plane import ControlPlane
from helm_calls import helm_homes, helm_program, pod_of  # noqa: F401
from kube_calls import eventually, node, pod
from running import Cluster

# ruff: noqa: F811

CHART = ROOT / "deploy/helm/berth"
IMAGE = "--set=image.repository=registry.example/berth"
WEBHOOKS = "ValidatingWebhookConfiguration"
MODES = {
    "shadow": [],
    "guard": ["--set=shadow.guard=true"],
    "scheduler": ["--set=mode=scheduler"],
    "console": ["--set=mode=console,console.tokenSecret=token"],
}


@pytest.fixture(scope="module")
def helm(helm_program, tmp_path_factory):
    variables = os.environ | helm_homes(tmp_path_factory.mktemp("home"))

    def helm(*words, kubeconfig=os.devnull, succeeds=True):
        """Returns the output, or the error of a call that must fail."""
        done = subprocess.run(
            [helm_program, *map(str, words)],
            env=variables | {"KUBECONFIG": str(kubeconfig), "KUBERNETES_SERVICE_HOST": ""},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout if succeeds else done.stderr

    return helm


def objects_in(text):
    return [each for each in yaml.safe_load_all(text) if each]


def rendered(helm, *flags, release="berth", namespace="kube-system"):
    return objects_in(helm("template", release, CHART, "-n", namespace, IMAGE, *flags))


def manifest(name):
    return objects_in((ROOT / "deploy" / name).read_text())


def only(kind, objects):
    (found,) = (each for each in objects if each["kind"] == kind)
    return found


def pod_spec_in(objects):
    return only("Deployment", objects)["spec"]["template"]["spec"]


def rights_in(objects):
    """Each as (namespace, group, resource, name, verb), where None stands for any."""
    return {
        (role["metadata"].get("namespace"), *right)
        for role in objects
        if role["kind"] in ("Role", "ClusterRole")
        for rule in role["rules"]
        for right in itertools.product(
            rule["apiGroups"], rule["resources"], rule.get("resourceNames", [None]), rule["verbs"]
        )
    }


@pytest.mark.parametrize("flags", MODES.values(), ids=MODES)
def test_lint_passes_without_an_image(helm, flags):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, *flags)


def test_every_version_is_that_of_the_project(helm):
    (version,) = re.findall(r"project\(berth VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert (chart["version"], chart["appVersion"]) == (version, version)
    for objects in (rendered(helm), manifest("berth.yaml"), manifest("guard.yaml")):
        assert pod_spec_in(objects)["containers"][0]["image"] == f"registry.example/berth:{version}"


def test_the_manual_has_every_value():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    names = set(values) - {"image", "shadow", "console"}
    names |= {f"{group}.{key}" for group in set(values) - names for key in values[group]}
    section = (ROOT / "docs/live.md").read_text().split("# The Helm chart\n")[1].split("\n#")[0]
    first_column = "".join(re.findall(r"^\|[^|]*", section, re.M))
    assert set(re.findall(r"`(.+?)`", first_column)) == names


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "Set image.repository"),
        ([IMAGE, "--set=mode=shadows"], "'shadow', 'scheduler', 'console'"),
        ([IMAGE, "--set=mdoe=console"], "mdoe"),
        ([IMAGE, "--set=console.token=0123456789abcdef"], "token"),
        ([IMAGE, "--set-string=shadow.guard=false"], "/shadow/guard"),
        ([IMAGE, "--set=mode=console"], "Set console.tokenSecret"),
        (
            [IMAGE, "--set=mode=scheduler,config.profiles[0].schedulerName=default-scheduler"],
            "other than default-scheduler",
        ),
        (
            [IMAGE, "--set=mode=scheduler,config.profiles[0].percentageOfNodesToScore=50"],
            "other than default-scheduler",
        ),
    ],
)
def test_wrong_values_are_refused(helm, flags, words):
    assert words in helm("template", "berth", CHART, *flags, succeeds=False)


def test_values_arrive_as_they_were_given(helm, tmp_path):
    odd = 'a: "b" #c\n- {d}'
    values = {
        "mode": "console",
        "image": {"tag": "1.10", "pullSecrets": ["no"]},
        "console": {"tokenSecret": "123", "hosts": [odd]},
        "extraArgs": [odd],
        "replicas": 3,
        "priorityClassName": "true",
        "nodeSelector": {"pool": "1"},
        "tolerations": [{"key": "on", "operator": "Exists"}],
        "podAnnotations": {"note": odd},
    }
    (tmp_path / "values").write_text(json.dumps(values))
    objects = rendered(helm, "-f", tmp_path / "values", release="1.5", namespace="null")
    assert {each["metadata"].get("namespace", "null") for each in objects} == {"null"}
    assert only("Service", objects)["metadata"]["name"] == "berth-1-5"
    assert only("Deployment", objects)["spec"]["replicas"] == 3
    metadata = only("Deployment", objects)["spec"]["template"]["metadata"]
    assert metadata["labels"]["app.kubernetes.io/instance"] == "1.5"
    assert metadata["annotations"]["note"] == odd
    spec = pod_spec_in(objects)
    for key in ("priorityClassName", "nodeSelector", "tolerations"):
        assert spec[key] == values[key]
    assert spec["imagePullSecrets"] == [{"name": "no"}]
    assert spec["volumes"][1]["secret"]["secretName"] == "123"
    assert spec["containers"][0]["image"] == "registry.example/berth:1.10"
    assert {odd, f"--allow-host={odd}"} < set(spec["containers"][0]["command"])


def test_a_shadow_can_store_nothing(helm):
    rights = rights_in(rendered(helm))
    writes = {(kind, verb) for *_, kind, _, verb in rights if verb not in ("get", "list", "watch")}
    assert writes == {("tokenreviews", "create"), ("subjectaccessreviews", "create")}


def test_the_guard_has_the_rights_of_its_manifest(helm):
    objects = rendered(helm, *MODES["guard"], release="berth-guard")
    assert rights_in(objects) == rights_in(manifest("guard.yaml"))


def test_the_console_only_reads_what_the_reader_may_list(helm):
    rights = rights_in(rendered(helm, *MODES["console"]))
    assert {verb for *_, verb in rights} == {"list", "watch"}
    assert {(*what, "list") for *what, _ in rights} <= rights_in(manifest("reader.yaml"))


@pytest.mark.parametrize(("mode", "name"), [("guard", "guard.yaml"), ("scheduler", "berth.yaml")])
def test_the_pods_are_like_those_of_the_manifests(helm, mode, name):
    ours, theirs = pod_spec_in(rendered(helm, *MODES[mode])), pod_spec_in(manifest(name))
    assert ours["securityContext"] == theirs["securityContext"]
    for key in set(theirs["containers"][0]) - {"command"}:
        assert ours["containers"][0][key] == theirs["containers"][0][key]


class AuditedCluster(Cluster):
    def requests_of(self, account):
        """As the API server has logged them."""
        lines = (self.plane.dir / "audit.log").read_text().split("\n")[:-1]
        user = f"system:serviceaccount:{account}"
        return [each for each in map(json.loads, lines) if each["user"]["username"] == user]

    def forbidden_to(self, account):
        requests = self.requests_of(account)
        assert requests
        return {
            f"{each['verb']} {each['requestURI']}"
            for each in requests
            if each.get("responseStatus", {}).get("code") == 403
        }

    def try_pod(self, item, namespace="default"):
        path = self.path("Pod", None, namespace) + "?dryRun=All"
        return self.plane.request("POST", path, item)

    def guard_target(self):
        hooks = self.get(WEBHOOKS, "berth-guard").get("webhooks")
        return hooks[0]["clientConfig"] if hooks else {}

    def await_guard(self):
        eventually(lambda: "url" in self.guard_target())
        too_large = pod("forced", "999", nodeName="a")
        eventually(lambda: "guard.berth" in self.try_pod(too_large)[1].get("message", ""))


@pytest.fixture(scope="module")
def audited(kubernetes_programs, tmp_path_factory):
    policy = tmp_path_factory.mktemp("audit") / "policy.json"
    rule = {"level": "Metadata", "userGroups": ["system:serviceaccounts"]}
    policy.write_text(
        json.dumps({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]})
    )
    with ControlPlane([f"--audit-policy-file={policy}", "--audit-log-path=audit.log"]) as plane:
        cluster = AuditedCluster(plane)
        cluster.create(node("a"))
        labels = {f"pod-security.kubernetes.io/{how}": "restricted" for how in ("enforce", "warn")}
        for name in ("one", "two"):
            cluster.create({"kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        yield cluster


@pytest.fixture
def cluster(audited):
    yield audited
    audited.delete("Pod")


@pytest.fixture
def install(helm, cluster):
    """Afterwards it uninstalls each release, which must leave nothing in the cluster."""
    releases = set()

    def call(*words, **how):
        return helm(*words, kubeconfig=cluster.plane.kubeconfig, **how)

    def install(release, namespace, *flags, succeeds=True):
        words = ["upgrade", "--install", release, CHART, "-n", namespace, IMAGE, *flags]
        said = call(*words, succeeds=succeeds)
        if succeeds:
            releases.add((release, namespace))
            template = cluster.get("Deployment", f"berth-{release}", namespace)["spec"]["template"]
            template["metadata"]["name"] = "trial"
            status, reply = cluster.try_pod(template, namespace)
            assert status == 201, reply
            assert "restricted" in cluster.try_pod(pod("plain"), namespace)[1]["message"]
        return said

    yield install
    for release, namespace in releases:
        call("uninstall", release, "-n", namespace)
    assert cluster.all(WEBHOOKS) == []
    kinds = "clusterroles,clusterrolebindings,roles,rolebindings,leases,sa,cm,svc,deploy,pdb"
    assert "berth" not in cluster.kubectl("get", kinds, "-A", "-o", "name").stdout


def test_a_shadow_and_a_console_work_side_by_side(cluster, install, tmp_path):
    token = secrets.token_hex(16)
    (tmp_path / "token").write_text(token + "\n")
    cluster.kubectl("-n", "two", "create", "secret", "generic", "token", f"--from-file={tmp_path}")
    # The configuration of kubeadm's scheduler names a file that the pod does not have.
    install("look", "one", "--set=config.clientConnection.kubeconfig=/absent/scheduler.conf")
    notes = install("look", "two", *MODES["console"], "--set=console.hosts={berth.example.com}")
    assert "port-forward service/berth-look 8780" in notes and token not in notes
    assert cluster.get("Service", "berth-look", "two")["spec"]["type"] == "ClusterIP"
    assert cluster.all(WEBHOOKS) == []

    with (
        pod_of(cluster, "berth-look", "one") as shadow,
        pod_of(cluster, "berth-look", "two") as console,
        cluster.kube_scheduler(),
    ):
        cluster.create(pod("web"))
        assert cluster.bound("web") == "a"

        def ask(server, path, token, **headers):
            return server.get(path, Authorization=f"Bearer {token}", **headers)

        def opinions():
            return json.loads(ask(shadow, "/debug/shadow", cluster.plane.token)[1])["opinions"]

        assert eventually(opinions) == {"agrees": 1}
        assert shadow.get("/debug/shadow")[0] == 403

        eventually(lambda: "web" in ask(console, "/api/node?name=a", token)[1])
        assert console.get("/api/node?name=a")[0] == 401
        for host, status in (("berth-look.two.svc", 200), ("berth.example.com", 200), ("b", 403)):
            assert ask(console, "/api/status", token, Host=host)[0] == status

    assert cluster.forbidden_to("one:berth-look") == cluster.forbidden_to("two:berth-look") == set()


def test_a_shadow_guards_and_a_second_guard_is_refused(cluster, install):
    install("watch", "one", *MODES["guard"])
    with pod_of(cluster, "berth-watch", "one") as guard:
        cluster.await_guard()
        cluster.create(pod("fits", "1", nodeName="a"))
        assert cluster.try_pod(pod("too-many", "1", nodeName="a"))[0] == 403
        assert cluster.get("Lease", "berth-watch", "one")["spec"]["holderIdentity"]
        assert "berth-guard" in install("other", "two", *MODES["scheduler"], succeeds=False)

        target = cluster.guard_target()
        install("watch", "one", *MODES["guard"], "--set=replicas=3")
        assert cluster.guard_target() == target
        assert cluster.forbidden_to("one:berth-watch") == set()

        # A pod outlives the upgrade that turns its guard off, and tries to register again.
        install("watch", "one")
        eventually(lambda: "cannot keep berth-guard" in guard.log.read_text())
        assert cluster.all(WEBHOOKS) == []


def test_the_guard_registers_a_service_that_selects_its_pods(cluster, install):
    install("route", "two", *MODES["scheduler"])
    with pod_of(cluster, "berth-route", "two", by_service=True):
        target = eventually(cluster.guard_target)["service"]
    service = cluster.get("Service", target["name"], target["namespace"])["spec"]
    template = cluster.get("Deployment", "berth-route", "two")["spec"]["template"]
    assert service["selector"].items() <= template["metadata"]["labels"].items()
    (port,) = service["ports"]
    assert port["port"] == target["port"]
    assert port["targetPort"] == template["spec"]["containers"][0]["ports"][0]["name"]


def test_the_scheduler_binds_preempts_and_reserves_a_volume(cluster, install):
    storage = {"accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    cluster.create(
        {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1000},
        {
            "kind": "StorageClass",
            "metadata": {"name": "local"},
            "provisioner": "kubernetes.io/no-provisioner",
            "volumeBindingMode": "WaitForFirstConsumer",
        },
        {
            "kind": "PersistentVolume",
            "metadata": {"name": "disk"},
            "spec": storage | {"capacity": {"storage": "1Gi"}, "hostPath": {"path": "/disk"}},
        },
        {
            "kind": "PersistentVolumeClaim",
            "metadata": {"name": "data"},
            "spec": storage | {"resources": {"requests": {"storage": "1Gi"}}},
        },
    )
    cluster.patch("PersistentVolume", "disk/status", {"status": {"phase": "Available"}})
    install("second", "one")
    assert "schedulerName: berth" in install("second", "one", *MODES["scheduler"])
    ours = {"schedulerName": "berth"}
    with pod_of(cluster, "berth-second", "one"):
        cluster.await_guard()
        cluster.create(pod("not-ours"), pod("first", "1", **ours))
        assert cluster.bound("first") == "a"
        assert cluster.event("first", "Scheduled")

        cluster.create(pod("boss", "500m", priorityClassName="urgent", **ours))
        eventually(lambda: "deletionTimestamp" in cluster.get("Pod", "first")["metadata"])
        cluster.delete("Pod", "first")
        assert cluster.bound("boss") == "a"

        cluster.delete("Lease", "berth-second", namespace="one")
        eventually(lambda: cluster.all("Lease", "one"))

        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        cluster.create(pod("db", volumes=volumes, **ours))
        eventually(lambda: "claimRef" in cluster.get("PersistentVolume", "disk")["spec"])
        assert cluster.node_of("not-ours") is None
        assert cluster.forbidden_to("one:berth-second") == set()
        cluster.delete("Pod", "db")


def test_the_scheduler_has_the_rights_of_its_manifest_but_fewer_of_kube_schedulers(helm, cluster):
    ours, stated = rights_in(rendered(helm, *MODES["scheduler"])), manifest("berth.yaml")
    assert rights_in(stated) <= ours
    built_in = [
        cluster.get("ClusterRole", "system:kube-scheduler"),
        cluster.get("ClusterRole", "system:volume-scheduler"),
        json.loads(
            cluster.kubectl(
                "get", "role/extension-apiserver-authentication-reader", "-nkube-system", "-ojson"
            ).stdout
        ),
    ]
    theirs = rights_in(stated + built_in)
    assert {each for each in ours if not {each, (None, *each[1:])} & theirs} == set()
