"""`berth run` takes the flags that kube-scheduler has, and that distributions give it."""

import json
import re
import socket
import subprocess
import time

import pytest
import yaml
from certificates import authority
from conftest import ROOT, install
from control_plane import ControlPlane, program
from kube_calls import eventually, node, pod
from running import Scheduler, StockCluster, cluster, start  # noqa: F401

# ruff: noqa: F811

VALUES_BY_TYPE = {"": "false", "duration": "12s", "int": "1", "int32": "1", "float32": "1.5"}
VALUES = {
    "--config": "",
    "--emulated-version": "kube=1.31",
    "--feature-gates": "kube:ContextualLogging=true",
    "--leader-elect-renew-deadline": "5s",
    "--leader-elect-resource-lock": "leases",
    "--leader-elect-retry-period": "1s",
    "--logging-format": "json",
    "--tls-min-version": "VersionTLS10",
    "--v": "2",
    "--version": "v1.2.3",
}


def flags_in_section(title):
    """Those in the first column of its table in the manual."""
    section = (ROOT / "docs/live.md").read_text().split(f"# {title}\n")[1].split("\n#")[0]
    return set(re.findall(r"--[\w-]+", "".join(re.findall(r"^\|[^|]*", section, re.M)))) - {"---"}


@pytest.mark.parametrize("release", ["1.31.4", "1.32.3", "1.33.4", "1.34.3"])
def test_every_flag_is_honoured_harmless_or_refused_by_name(berth, tmp_path, release):
    said = subprocess.check_output([f"{install('kubernetes', release)}/kube-scheduler", "--help"])
    types = dict(re.findall(r"^  (?:-\w,|   ) (--[\w-]+) ?(\S*)", said.decode(), re.M))
    assert len(types) > 55
    shown = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", berth("run", "--help").out, re.M))
    harmless, refused = map(flags_in_section, ("Flags without effect", "Flags that are refused"))
    assert not shown & (harmless | refused)
    assert set(types) - shown == harmless | refused

    end = f"--write-config-to={tmp_path}/config.yaml"
    for flag in refused:
        result = berth("run", f"{flag}=x", end)
        assert result.code == 2 and f"{flag}: " in result.err
    values = {flag: VALUES_BY_TYPE.get(kind, "x") for flag, kind in types.items()} | VALUES
    taken = [f"{flag}={values[flag]}" for flag in sorted(set(types) - refused - {"--help"})]
    result = berth("run", *taken, end)
    assert (result.code, result.err) == (0, "") and (tmp_path / "config.yaml").exists()


@pytest.mark.parametrize(
    ("words", "elects", "name"),
    [
        ("--leader-elect", True, None),
        ("--leader_elect=F --leader_elect_resource_name=a_b", False, "a_b"),
        ("--leader-elect=0 -v 2 --leader-elect-resource-name a_b", False, "a_b"),
        ("--leader-elect=false --leader-elect=TRUE -v2", True, None),
        ("--leader-elect --leader-elect --leader-elect=False -v=2 --vmodule=", False, None),
        ("--leader-elect-resource-name=a --leader-elect-resource-name=b", True, "b"),
    ],
)
def test_flags_are_written_as_in_go(berth, tmp_path, words, elects, name):
    result = berth("run", *words.split(), f"--write-config-to={tmp_path}/out")
    assert result.code == 0, result.err
    election = yaml.safe_load((tmp_path / "out").read_text())["leaderElection"]
    assert (election["leaderElect"], election.get("resourceName")) == (elects, name)


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--leader-elect-renew-deadline=20s", "renew deadline < lease duration"),
        ("--leader-elect-retry-period=soon", '"soon" is not a time'),
        ("--secure-port=70000", "--secure-port"),
        ("--tls-cert-file=a.crt", "go together"),
        ("--tls-sni-cert-key=a.crt", "--tls-sni-cert-key"),
        ("--client-ca-file=README.md", "README.md: there is no PEM certificate"),
        ("--config=absent.yaml", "absent.yaml"),
        ("--feature-gates=A=perhaps", "--feature-gates"),
        ("--emulated-version=wardle=1.2", "--emulated-version"),
        ("--logging-format=xml", "--logging-format"),
        ("--profiling=perhaps", "--profiling"),
        ("--write-config-to=absent/file", "cannot write absent/file"),
    ],
)
def test_a_bad_flag_is_named(berth, flag, complaint):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        nowhere = f"--master=127.0.0.1:{taken.getsockname()[1]}"
        result = berth("run", nowhere, "--secure-port=0", flag)
    assert result.code == 2 and complaint in result.err


@pytest.mark.parametrize("flag", ["--version", "--version=raw"])
def test_it_says_its_version(berth, flag):
    assert berth("run", flag).out == berth("--version").out != ""


def test_the_configuration_that_is_written_means_the_same_to_kube_scheduler(
    berth, installed, tmp_path
):
    given = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"qps": 7.5, "contentType": "application/json"},
        "leaderElection": {"leaseDuration": "1m", "resourceName": "mine"},
        "profiles": [{"schedulerName": "no", "plugins": {"score": {"disabled": [{"name": "*"}]}}}],
    }
    (tmp_path / "given").write_text(json.dumps(given))
    flags = ["--leader-elect=false", "--leader-elect-resource-name=yours"]
    # From a pipe, which can be read only once.
    to = f"--write-config-to={tmp_path}/ours"
    assert berth("run", "--config=-", *flags, to, stdin=json.dumps(given)).code == 0

    def completed(name, *more):
        command = [program("kube-scheduler"), f"--master=https://127.0.0.1:{installed.plane.port}"]
        command += ["--secure-port=0", f"--config={name}", "--write-config-to=theirs", *more]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        return (tmp_path / "theirs").read_text()

    assert completed("ours") == completed("given", *flags) != completed("given")


@pytest.fixture(scope="module")
def installed(kubernetes_programs):
    with ControlPlane() as plane:
        yield StockCluster(plane)


REVIEWERS = "--authentication-kubeconfig={kubeconfig} --authorization-kubeconfig={kubeconfig}"
KUBEADM = REVIEWERS + " --bind-address=127.0.0.1 --kubeconfig={kubeconfig}"
CERTIFICATE = "--tls-cert-file={pair.file} --tls-private-key-file={pair.key}"
DISTRIBUTIONS = {
    "kubeadm": KUBEADM + " --leader-elect=true",
    "k3s": KUBEADM + f" --profiling=false {CERTIFICATE} --v=2 --vmodule=schedule_one=4",
    "RKE2": KUBEADM + " --permit-port-sharing=true --cert-dir={folder} --profiling=false",
    "Talos": REVIEWERS
    + " --authentication-tolerate-lookup-failure=false --bind-address=127.0.0.1 --config={config}"
    + " --leader-elect=true --profiling=false --tls-min-version=VersionTLS13",
    # With its oldest profile for TLS, and gates of its own.
    "OpenShift": REVIEWERS
    + f" --config={{config}} --cert-dir=/dev/null/read-only -v=2 {CERTIFICATE}"
    + " --feature-gates=AdminNetworkPolicy=true,DynamicResourceAllocation=false,NewOLM=true"
    + " --tls-cipher-suites=TLS_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"
    + ",TLS_RSA_WITH_AES_128_CBC_SHA,TLS_RSA_WITH_3DES_EDE_CBC_SHA --tls-min-version=VersionTLS10",
}


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_the_command_line_of_a_distribution_works(cluster, tmp_path, distribution):
    kubeconfig = cluster.kubeconfig(tmp_path / "scheduler.conf", cluster.scheduler_user())
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    config["clientConnection"] = {"kubeconfig": str(kubeconfig)}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    line = DISTRIBUTIONS[distribution].format(
        kubeconfig=kubeconfig,
        config=tmp_path / "config.yaml",
        folder=tmp_path / "certificates",
        pair=authority(tmp_path / "serving"),
    )
    berth = Scheduler(tmp_path, line.split())
    try:
        cluster.create(node("a"), pod("only"))
        berth.ready()
        assert cluster.bound("only") == "a"
        assert [berth.get("/metrics", each)[0] for each in (cluster.plane.token, None)] == [
            200,
            403,
        ]
    finally:
        code = berth.stop()
    assert code == 0 and not berth.logged("forbidden")
    assert cluster.get("Lease", "kube-scheduler", "kube-system")["spec"]["holderIdentity"] == ""


def test_the_log_in_json_has_the_keys_of_klog(start, berth):
    def keys_of(text):
        lines = [json.loads(line) for line in text.splitlines()]
        assert all(abs(line["ts"] / 1000 - time.time()) < 600 for line in lines)
        assert all(re.fullmatch(r"\w+/\w+\.\w+:\d+", line["caller"]) for line in lines)
        return {frozenset(line) - {"err"} for line in lines}

    flags = ["--logging-format=json", '--config=a\n"b']
    command = [program("kube-scheduler"), *flags, "--secure-port=0", "-v=1"]
    real = subprocess.run(command, capture_output=True, text=True).stderr
    failed, running = berth("run", *flags), start("--logging-format=json")
    assert keys_of(failed.err + running.log.read_text()) == keys_of(real)
    assert failed.code == 2 and 'a\n"b' in json.loads(failed.err)["msg"]


def test_a_split_log_has_only_errors_on_standard_error(start):
    berth = start("--log-text-split-stream")
    assert "serving at" in berth.output.read_text() and berth.log.read_text() == ""


def test_master_replaces_the_server_of_the_kubeconfig(cluster, start):
    cluster.create(node("a"), pod("only"))
    right = f"https://127.0.0.1:{cluster.plane.port}"
    start(f"--master={right}", server=f"{right}/wrong")
    assert cluster.bound("only") == "a"


def test_a_disabled_metric_is_left_out(start):
    names = ["scheduler_pending_pods", "berth_ledger_drift_total", "berth_events_lost_total"]
    berth = start(f"--disabled-metrics={names[0]},berth_events", f"--disabled-metrics={names[1]}")
    assert [name in berth.get("/metrics")[1] for name in names] == [False, False, True]


def test_a_waiting_pod_is_tried_again_as_soon_as_asked(cluster, start):
    cluster.create(node("a"), pod("huge", "2"))
    berth = start("--pod-max-in-unschedulable-pods-duration=100ms")
    eventually(lambda: len(berth.decisions("huge")) > 1)
