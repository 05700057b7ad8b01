"""Who gets in at the secure port of `berth run`, and how it listens."""

import http.client
import socket
import ssl
from types import SimpleNamespace

import pytest
from certificates import authority
from control_plane import ControlPlane, free_port
from kube_calls import eventually
from running import StockCluster, cluster, start  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    clients, proxies, other = (authority(folder / name) for name in ("clients", "proxies", "other"))
    branch = clients.issue("branch", "/CN=branch", is_authority=True)
    return SimpleNamespace(
        clients=clients,
        proxies=proxies,
        other=other,
        by_name=clients.issue("by-name", "/CN=alice"),
        by_group=clients.issue("by-group", "/O=staff/O=monitors/CN=bob"),
        by_chain=branch.issue("by-chain", "/CN=alice"),
        no_rights=clients.issue("no-rights", "/O=staff/CN=carol"),
        for_servers=clients.issue("for-servers", "/CN=alice", "extendedKeyUsage=serverAuth"),
        foreign=other.issue("foreign", "/CN=alice"),
        proxy=proxies.issue("proxy", "/CN=front"),
        other_proxy=proxies.issue("other-proxy", "/CN=back"),
    )


@pytest.fixture(scope="module")
def installed(kubernetes_programs, pki):
    """The user alice and the group monitors may get /metrics."""
    flags = [
        f"--client-ca-file={pki.clients.file}",
        f"--requestheader-client-ca-file={pki.proxies.file}",
        "--requestheader-allowed-names=front",
        "--requestheader-username-headers=X-Who",
        "--requestheader-group-headers=X-Team",
    ]
    with ControlPlane(flags) as plane:
        cluster = StockCluster(plane)
        cluster.grant("monitor", {"nonResourceURLs": ["/metrics"], "verbs": ["get"]})
        allow(cluster, "monitor")
        published = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
        eventually(lambda: plane.request("GET", published)[0] == 200)
        yield cluster


def allow(cluster, binding, *users):
    subjects = [{"kind": "User", "name": name} for name in ("alice", *users)]
    subjects.append({"kind": "Group", "name": "monitors"})
    cluster.patch("ClusterRoleBinding", binding, {"subjects": subjects})


def status(port, certificate=None, *headers):
    """Of /metrics. A header is written as NAME=VALUE."""
    context = ssl._create_unverified_context()
    if certificate:
        context.load_cert_chain(certificate.file, certificate.key)
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=60)
    try:
        connection.putrequest("GET", "/metrics")
        for header in headers:
            connection.putheader(*header.split("=", 1))
        connection.endheaders()
        return connection.getresponse().status
    except ConnectionRefusedError:
        return None
    finally:
        connection.close()


# Flags, and for each certificate with its headers the answer that it gets.
CALLERS = {
    "the cluster's authorities": (
        [],
        {
            "": 403,
            "by_name": 200,
            "by_group": 200,
            "by_chain": 200,
            "no_rights": 403,
            "for_servers": 401,
            "foreign": 401,
            "foreign Authorization=TOKEN": 200,
            "proxy X-Who=alice": 200,
            "proxy X-Who=carol": 403,
            "proxy X-Who=carol X-Team=staff X-Team=monitors": 200,
            "proxy X-Who=carol X-Team=staff,monitors": 403,
            "proxy X-Remote-User=alice": 401,
            "other_proxy X-Who=alice": 401,
            "no_rights X-Who=alice": 403,
            " X-Who=alice": 403,
        },
    ),
    "files": (
        ["--client-ca-file={other.file}", "--requestheader-client-ca-file={proxies.file}"],
        {
            "foreign": 200,
            "by_name": 401,
            "other_proxy X-Remote-User=alice": 200,
            "proxy X-Remote-User=carol X-Remote-Group=monitors X-Remote-Extra-A%2Fb=c": 200,
            "proxy X-Who=alice": 401,
        },
    ),
    "no lookup": (["--authentication-skip-lookup"], {"by_name": 403, "proxy X-Who=alice": 403}),
}


@pytest.mark.parametrize("case", CALLERS)
def test_callers_fare_as_with_kube_scheduler(cluster, start, pki, case):
    flags, expected = CALLERS[case]
    flags = [flag.format_map(vars(pki)) for flag in flags]

    def answer(port, caller):
        name, *headers = caller.split(" ")
        headers = [each.replace("TOKEN", f"Bearer {cluster.plane.token}") for each in headers]
        return status(port, vars(pki).get(name), *headers)

    berth, port = start(*flags, open_paths=""), free_port()
    reviewers = [
        f"--auth{x}-kubeconfig={cluster.plane.kubeconfig}" for x in ("entication", "orization")
    ]
    listening = ["--bind-address=127.0.0.1", f"--secure-port={port}"]
    with cluster.kube_scheduler(*flags, *reviewers, *listening):
        # It reads the ConfigMap only after it has begun to serve.
        eventually(lambda: {caller: answer(port, caller) for caller in expected} == expected)
    assert {caller: answer(berth.port, caller) for caller in expected} == expected


def test_a_replaced_authority_is_taken_up(start, pki, tmp_path):
    (file := tmp_path / "ca.crt").write_text(pki.other.file.read_text())
    berth = start(f"--client-ca-file={file}", open_paths="")
    assert [status(berth.port, each) for each in (pki.foreign, pki.by_name)] == [200, 401]
    file.write_text("")
    assert status(berth.port, pki.foreign) == 200 and berth.logged("no PEM certificate")
    file.write_text(pki.clients.file.read_text())
    assert [status(berth.port, each) for each in (pki.foreign, pki.by_name)] == [401, 200]


def test_a_yes_and_a_no_are_remembered_for_their_own_times(cluster, start, pki):
    def remembering(yes, no):
        flag = "--authorization-webhook-cache-{}authorized-ttl={}"
        return start(flag.format("", yes), flag.format("un", no), open_paths="").port

    trusting, resentful = remembering("1h", "0s"), remembering("0s", "1h")
    assert status(trusting, pki.no_rights) == status(resentful, pki.no_rights) == 403
    allow(cluster, "monitor", "carol")
    try:
        eventually(lambda: status(trusting, pki.no_rights) == 200)
        assert status(resentful, pki.no_rights) == 403
    finally:
        allow(cluster, "monitor")
    assert status(trusting, pki.no_rights) == 200


def test_a_lookup_that_is_refused_is_fatal_only_if_asked(cluster, start, berth, pki, tmp_path):
    rule = {"apiGroups": ["*"], "resources": ["tokenreviews"], "verbs": ["create"]}
    config = cluster.kubeconfig(tmp_path / "reviewer", {"token": cluster.grant("reviewer", rule)})
    tolerant = start(f"--authentication-kubeconfig={config}", open_paths="")
    assert status(tolerant.port, pki.by_name) == 401
    assert tolerant.logged("cannot look up client authorities")
    listening = ["--bind-address=127.0.0.1", f"--secure-port={free_port()}"]
    strict = "--authentication-tolerate-lookup-failure=false"
    result = berth("run", f"--kubeconfig={config}", *listening, strict)
    assert result.code == 3 and "extension-apiserver-authentication" in result.err


def served_certificate(port, name=None):
    with (
        socket.create_connection(("127.0.0.1", port)) as plain,
        ssl._create_unverified_context().wrap_socket(plain, server_hostname=name) as secure,
    ):
        return ssl.DER_cert_to_PEM_cert(secure.getpeercert(binary_form=True))


def test_a_certificate_is_chosen_by_the_name_that_the_client_asks_for(start, pki):
    usual, own, given, address = (
        pki.other.issue(name, f"/CN={name}", "subjectAltName=DNS:*.own.test,DNS:both.test")
        for name in ("usual", "own", "given", "address")
    )
    berth = start(
        f"--tls-cert-file={usual.file}",
        f"--tls-private-key-file={usual.key}",
        f"--tls-sni-cert-key={own.file},{own.key}",
        f"--tls-sni-cert-key={given.file},{given.key}:both.test,exact.own.test",
        f"--tls-sni-cert-key={address.file},{address.key}:127.0.0.1",
    )
    chosen = {"A.own.test": own, "a.b.own.test": usual, "exact.own.test": given}
    for name, expected in (chosen | {"both.test": given, None: address}).items():
        assert expected.file.read_text().startswith(served_certificate(berth.port, name)), name


def test_a_certificate_that_is_made_up_is_kept_in_its_folder(start, tmp_path):
    folder = tmp_path / "made" / "here"
    first, second = (start(f"--cert-dir={folder}") for _ in range(2))
    kept = (folder / "kube-scheduler.crt").read_text()
    assert served_certificate(first.port) == served_certificate(second.port) == kept
    assert (folder / "kube-scheduler.key").stat().st_mode & 0o077 == 0
    context = ssl.create_default_context(cadata=kept)
    http.client.HTTPSConnection("127.0.0.1", first.port, context=context).connect()


@pytest.mark.parametrize("is_permitted", [True, False])
def test_the_port_is_shared_only_if_that_is_permitted(start, is_permitted):
    berth = start(f"--permit-port-sharing={is_permitted}")
    with socket.socket() as other:
        other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        if is_permitted:
            other.bind(("127.0.0.1", berth.port))
        else:
            pytest.raises(OSError, other.bind, ("127.0.0.1", berth.port))
