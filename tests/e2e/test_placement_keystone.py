"""Tokens from a real Keystone, and the default policy."""

import contextlib
import json
import signal
import socket
import socketserver
import threading
from datetime import UTC, datetime, timedelta

import pytest
from conftest import BERTH
from placement_calls import Api, announce_body, openstack
from reference_placement import ReferencePlacement
from servers import BerthPlacement, Keystone, wait_until

CONF = """\
[keystone_authtoken]
www_authenticate_uri = https://keystone.example
auth_url = {url}
auth_type = password
username = admin
password = {password}
project_name = admin
user_domain_name = Default
project_domain_name = Default
token_cache_time = {cache}
{more}
"""


class Identities:
    def __init__(self, keystone):
        self.api = Api(keystone.url)
        self.admin = self.login("admin", keystone.password, self.in_project("admin"))

    @staticmethod
    def in_project(name):
        return {"project": {"name": name, "domain": {"id": "default"}}}

    def login(self, name, password, scope):
        user = {"name": name, "password": password, "domain": {"id": "default"}}
        body = {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}
        reply = self.api.call("POST", "/auth/tokens", {"auth": body}, None, {"x-auth-token": None})
        return reply.headers["x-subject-token"]

    def call(self, method, path, body=None, **headers):
        reply = self.api.call(method, path, body, None, {"x-auth-token": self.admin, **headers})
        assert reply.status < 300, reply.raw
        return reply.json() if reply.raw else None

    def create(self, kind, **fields):
        return self.call("POST", f"/{kind}s", {kind: fields})[kind]

    def grant(self, user, role, where):
        roles = self.call("GET", f"/roles?name={role}")["roles"] or [self.create("role", name=role)]
        self.call("PUT", f"/{where}/users/{user}/roles/{roles[0]['id']}")

    def token(self, name, role, system=False):
        """For a new user with one role, on the system or in a new project; and that project."""
        user = self.create("user", name=name, password="pw")["id"]
        project = self.create("project", name=name)["id"]
        self.grant(user, role, "system" if system else f"projects/{project}")
        scope = {"system": {"all": True}} if system else self.in_project(name)
        return self.login(name, "pw", scope), project

    def delegate(self, name, **limits):
        """A token from a new application credential of the administrator."""
        user = self.call("GET", "/users?name=admin")["users"][0]["id"]
        body = {"application_credential": {"name": name, **limits}}
        made = self.call("POST", f"/users/{user}/application_credentials", body)
        secret = {key: made["application_credential"][key] for key in ("id", "secret")}
        body = {"identity": {"methods": [*body], "application_credential": secret}}
        reply = self.api.call("POST", "/auth/tokens", {"auth": body}, None, {"x-auth-token": None})
        return reply.headers["x-subject-token"]


@pytest.fixture(scope="module")
def keystone():
    with Keystone() as started:
        yield started


@pytest.fixture(scope="module")
def identities(keystone):
    return Identities(keystone)


def guarded(keystone, folder, cache=300, password=Keystone.password, more=""):
    conf = folder / "placement.conf"
    conf.write_text(CONF.format(url=keystone.url, password=password, cache=cache, more=more))
    return BerthPlacement(BERTH, "--config-file", conf, "--prefix=/placement")


@pytest.fixture
def service(keystone, tmp_path):
    with guarded(keystone, tmp_path) as started:
        yield started


def status(service, token, method="GET", path="/traits", **headers):
    return Api(service.url).call(method, path, headers={"x-auth-token": token, **headers}).status


def test_only_a_valid_token_gets_in(service, identities):
    assert status(service, None, path="/") == 200
    assert status(service, identities.admin) == 200
    for token in (None, "", "admin", identities.admin[:-8]):
        reply = Api(service.url).call("GET", "/traits", headers={"x-auth-token": token})
        assert reply.status == 401
        assert reply.headers["www-authenticate"] == 'Keystone uri="https://keystone.example"'
    assert identities.admin not in service.log and Keystone.password not in service.log


def test_the_default_policy(service, identities):
    nova, _ = identities.token("nova", "service")
    auditor, _ = identities.token("auditor", "reader", system=True)
    member, project = identities.token("member", "member")

    def rights(token, **headers):
        return [
            status(service, token, *request, **headers) < 300
            for request in (
                ("PUT", "/traits/CUSTOM_A"),
                ("GET", "/resource_providers"),
                ("GET", "/usages?project_id=other"),
                ("GET", f"/usages?project_id={project}&project_id=other"),
                ("GET", f"/usages?project_id={project}"),
            )
        ]

    assert rights(identities.admin) == rights(nova) == [True] * 5
    assert rights(auditor) == [False, True, True, True, True]
    claims = {"x-roles": "admin", "x-project-id": "other", "openstack-system-scope": "all"}
    assert rights(member) == rights(member, **claims) == [False, False, False, False, True]


def test_the_administrator_of_a_domain_has_no_rights(service, identities):
    domain = identities.create("domain", name="tenant")["id"]
    user = identities.create("user", name="reseller", password="pw")["id"]
    identities.grant(user, "admin", f"domains/{domain}")
    token = identities.login("reseller", "pw", {"domain": {"id": domain}})
    assert status(service, token) == status(service, token, "PUT", "/traits/CUSTOM_A") == 403


@pytest.fixture(scope="module")
def callers(identities):
    return {
        "admin": identities.admin,
        "service": identities.token("a-service", "service")[0],
        "system admin": identities.token("a-system-admin", "admin", system=True)[0],
        "system reader": identities.token("a-system-reader", "reader", system=True)[0],
    }


@pytest.mark.parametrize(
    "options, readers, reshapers",
    [
        ("", "admin, service, system admin, system reader", "admin, service, system admin"),
        ("enforce_scope = true", "admin, service", "service"),
        ("enforce_new_defaults = true", "admin, service", "service"),
        ("enforce_scope = true\nenforce_new_defaults = false", "admin, service", "admin, service"),
        (
            "enforce_scope = false\nenforce_new_defaults = true",
            "admin, service, system admin",
            "service",
        ),
    ],
)
def test_the_policy_of_the_current_release(
    keystone, callers, tmp_path, options, readers, reshapers
):
    with guarded(keystone, tmp_path, more=f"[oslo_policy]\n{options}") as service:

        def allowed(*request):
            call = Api(service.url).call
            return ", ".join(
                name
                for name, token in callers.items()
                if call(*request, headers={"x-auth-token": token}).status != 403
            )

        assert allowed("GET", "/traits") == readers
        assert allowed("POST", "/reshaper", {}) == reshapers


@pytest.fixture(scope="module")
def real(keystone, identities):
    """Placement behind the real keystonemiddleware, which wants its type in the catalog."""
    entry = identities.create("service", type="placing", name="real")["id"]
    identities.create("endpoint", service_id=entry, interface="public", url="http://127.0.0.1:1")
    more = "service_type = placing\ninterface = public"
    text = CONF.format(url=keystone.url, password=keystone.password, cache=300, more=more)
    settings = (line.split(" = ") for line in text.splitlines()[1:])
    options = {f"keystone_authtoken.{name}": value for name, value in settings}
    with ReferencePlacement(options=options | {"api.auth_strategy": "keystone"}) as started:
        yield started


@pytest.fixture
def unprefixed(keystone, tmp_path):
    conf = tmp_path / "placement.conf"
    more = "service_type = placing"
    conf.write_text(CONF.format(url=keystone.url, password=keystone.password, cache=300, more=more))
    with BerthPlacement(BERTH, "--config-file", conf) as started:
        yield started


def test_service_tokens_count_as_in_the_real_service(real, unprefixed, identities, callers):
    soon = datetime.now(UTC) + timedelta(seconds=6)
    expired = identities.delegate("brief", expires_at=f"{soon:%Y-%m-%dT%H:%M:%S.%fZ}")
    wait_until(lambda: datetime.now(UTC) > soon)
    nova, plain = callers["service"], callers["system reader"]
    for token, service_token, expected in (
        (identities.admin, nova, 200),
        (identities.admin, plain, 200),
        (identities.admin, "forged", 401),
        (identities.admin, expired, 401),
        (None, nova, 401),
        ("forged", nova, 401),
        (expired, plain, 401),
        (expired, nova, 200),
        (expired, None, 401),
    ):
        for service in (real, unprefixed):
            assert status(service, token, **{"x-service-token": service_token}) == expected


def test_a_service_token_may_need_a_role(keystone, callers, tmp_path):
    more = "service_token_roles = Service\nservice_token_roles_required = true"
    with guarded(keystone, tmp_path, more=more) as service:
        for sender, expected in (("service", 200), ("admin", 401)):
            headers = {"x-service-token": callers[sender]}
            assert status(service, callers["admin"], **headers) == expected


def test_access_rules_count_as_in_the_real_service(real, unprefixed, service, identities, callers):
    rules = [
        {"service": "placing", "method": "GET", "path": "/traits"},
        {"service": "placing", "method": "GET", "path": "/resource_providers/{uuid}/usages"},
        {"service": "placing", "method": "PUT", "path": "/traits/CUSTOM_MINE_*"},
        {"service": "placing", "method": "DELETE", "path": "/resource_**"},
        {"service": "compute", "method": "GET", "path": "/**"},
    ]
    token = identities.delegate("restricted", access_rules=rules)
    for method, path, expected in (
        ("GET", "/traits?name=in:COMPUTE_NODE", 200),
        ("GET", "/traits/COMPUTE_NODE", 401),
        ("GET", "/resource_providers", 401),
        ("GET", "/resource_providers/a/usages", 404),
        ("GET", "/resource_providers/a%2Fb/usages", 401),
        ("PUT", "/traits/CUSTOM_MINE_A", 201),
        ("PUT", "/traits/CUSTOM_MINE_", 401),
        ("DELETE", "/traits/CUSTOM_MINE_A", 401),
        ("DELETE", "/resource_providers/a/traits", 404),
    ):
        assert [status(one, token, method, path) for one in (real, unprefixed)] == [expected] * 2

    def listing(one, sender):
        return status(one, token, path="/resource_providers", **{"x-service-token": sender})

    assert listing(real, callers["service"]) == listing(unprefixed, callers["service"]) == 200
    assert listing(unprefixed, token) == 401
    assert status(service, token) == 401 and "service_type" in service.log


def test_the_login_may_have_a_default_domain_and_its_own_section(keystone, identities, tmp_path):
    domain = identities.create("domain", name="services")["id"]
    user = identities.create("user", name="placement", password="pa$s", domain_id=domain)["id"]
    project = identities.create("project", name="service", domain_id=domain)["id"]
    identities.grant(user, "admin", f"projects/{project}")
    login = (
        f"auth_url = {keystone.url}\nusername = placement\npassword = pa$$s\n"
        "project_name = service\ndefault_domain_name = services\n"
    )
    for head in ("", "auth_section = Login\n[Login]\n"):
        (tmp_path / "placement.conf").write_text(f"[keystone_authtoken]\n{head}{login}")
        with BerthPlacement(BERTH, "--config-file", tmp_path / "placement.conf") as service:
            assert status(service, identities.admin) == 200


@pytest.mark.parametrize(
    "domains",
    ["user_domain_id = default\nproject_domain_id = default", "default_domain_id = default"],
)
def test_a_domains_id_wins_over_a_stale_name(keystone, identities, tmp_path, domains):
    more = f"user_domain_name = stale\nproject_domain_name = stale\n{domains}"
    with guarded(keystone, tmp_path, more=more) as service:
        assert status(service, identities.admin) == 200
    settings = (
        line.split(" = ") for line in (tmp_path / "placement.conf").read_text().splitlines()[1:]
    )
    options = {f"keystone_authtoken.{name}": value for name, value in settings}
    options |= {"api.auth_strategy": "keystone", "keystone_authtoken.interface": "public"}
    with ReferencePlacement(options=options) as real:
        assert status(real, identities.admin) == 200


class Dropper(socketserver.BaseRequestHandler):
    """Hangs up on every other connection, and passes the rest on."""

    def handle(self):
        self.server.connections += 1
        if self.server.connections % 2:
            return
        with socket.create_connection(self.server.upstream) as upstream:

            def pump(source, sink):
                with contextlib.suppress(OSError):
                    while data := source.recv(1 << 16):
                        sink.sendall(data)

            threading.Thread(target=pump, args=(self.request, upstream), daemon=True).start()
            pump(upstream, self.request)


def test_a_failed_connection_to_keystone_is_tried_again(keystone, identities, tmp_path):
    with socketserver.TCPServer(("127.0.0.1", 0), Dropper) as front:
        front.upstream, front.connections = ("127.0.0.1", keystone.port), 0
        front.url = f"http://127.0.0.1:{front.server_address[1]}"
        threading.Thread(target=front.serve_forever, daemon=True).start()
        try:
            with guarded(front, tmp_path) as service:
                assert status(service, identities.admin) == 200 and front.connections == 4
            with guarded(front, tmp_path, more="http_request_max_retries = 0") as service:
                assert status(service, identities.admin) == 503
        finally:
            front.shutdown()


def test_a_body_is_not_waited_for_unless_its_sender_may_write(service, identities, callers):
    for token, expected in (("forged", 401), (callers["system reader"], 403)):
        with announce_body(service, f"X-Auth-Token: {token}\r\n") as connection:
            assert connection.recv(12) == b"HTTP/1.1 %d" % expected
    large = b'{"name": "host"}' + b" " * 10**6
    headers = {"x-auth-token": identities.admin}
    assert (
        Api(service.url).call("POST", "/resource_providers", large, headers=headers).status == 200
    )


def test_forged_tokens_do_not_hold_up_a_known_client(keystone, identities, service):
    assert status(service, identities.admin) == 200
    keystone.process.send_signal(signal.SIGSTOP)
    try:
        with contextlib.ExitStack() as stack:
            for _ in range(40):
                stack.enter_context(announce_body(service, "X-Auth-Token: forged\r\n", 0))
            known = Api(service.url, timeout=10)
            reply = known.call("GET", "/traits", headers={"x-auth-token": identities.admin})
            assert reply.status == known.call("GET", "/healthz").status == 200
    finally:
        keystone.process.send_signal(signal.SIGCONT)


def test_a_revoked_token_stops_working_once_it_is_not_cached(keystone, identities, tmp_path):
    token, _ = identities.token("leaver", "admin")
    with guarded(keystone, tmp_path, cache=-1) as service:
        assert status(service, token) == 200
        identities.call("DELETE", "/auth/tokens", **{"x-subject-token": token})
        assert status(service, token) == 401


def test_a_wrong_service_password_is_not_the_callers_fault(keystone, identities, tmp_path):
    with guarded(keystone, tmp_path, password="wrong") as service:
        assert status(service, identities.admin) == 503
        assert "Keystone refused the login" in service.log


def test_clients_log_in_by_the_usual_variables(berth, keystone, identities, service):
    entry = identities.create("service", type="placement", name="placement")["id"]
    identities.create("endpoint", service_id=entry, interface="public", url=service.url)
    env = {
        "OS_AUTH_URL": keystone.url,
        "OS_USERNAME": "admin",
        "OS_PASSWORD": keystone.password,
        "OS_PROJECT_NAME": "admin",
        "OS_USER_DOMAIN_NAME": "Default",
        "OS_PROJECT_DOMAIN_NAME": "Default",
    }
    created = openstack("resource", "provider", "create", "node", "-f", "json", env=env)
    assert json.loads(created.stdout)["name"] == "node", created.stderr

    user = identities.call("GET", "/users?name=admin")["users"][0]["id"]
    made = identities.call(
        "POST", f"/users/{user}/application_credentials", {"application_credential": {"name": "a"}}
    )["application_credential"]
    credential = {
        "OS_AUTH_URL": keystone.url.removesuffix("/v3"),
        "OS_APPLICATION_CREDENTIAL_ID": made["id"],
        "OS_APPLICATION_CREDENTIAL_SECRET": made["secret"],
    }
    audit = ["placement", "audit", "--placement", service.url, "-o", "json"]
    for login in (env, credential, {"OS_TOKEN": identities.admin}):
        assert berth(*audit, env=login).json["providers"] == 1
    refused = berth(*audit)
    assert refused.code == 3 and "OS_TOKEN" in refused.err


def test_clients_log_in_by_clouds_yaml(berth, keystone, service, tmp_path):
    folder = tmp_path / ".config/openstack"
    folder.mkdir(parents=True)
    (folder / "clouds.yaml").write_text(f"""
      clouds:
        ours:
          auth: {{auth_url: "{keystone.url}", username: admin, project_name: admin,
                 domain_name: Default, password: outdated}}
        federated: {{auth_type: v3oidcpassword}}""")
    audit = ["placement", "audit", "--placement", service.url]
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", "OS_USERNAME": "somebody-else"}
    refused = berth(*audit, "--os-cloud=ours", env=env)
    assert refused.code == 3 and "refused the login" in refused.err

    secrets = {"clouds": {"ours": {"auth": {"password": keystone.password}}}}
    (folder / "secure.yaml").write_text(json.dumps(secrets))
    assert berth(*audit, "--os-cloud=ours", env=env).code == 0
    assert berth(*audit, env=env | {"OS_CLOUD": "ours"}).code == 0
    nova = ["nova", "schedule", "-f", "examples/openstack/cloud.yaml", "--flavor=small"]
    assert berth(*nova, "--placement", service.url, "--os-cloud=ours", env=env).code == 1
    for cloud, told in (("theirs", "It has ours, federated"), ("federated", "v3oidcpassword")):
        result = berth(*audit, f"--os-cloud={cloud}", env=env)
        assert result.code == 2 and told in result.err

    (folder / "secure.yaml").write_text("hunter2\n")
    result = berth(*audit, "--os-cloud=ours", env=env)
    assert "secure.yaml: expected a mapping" in result.err and "hunter2" not in result.err


def test_without_keystone_only_cached_tokens_work(keystone, identities, service):
    unseen, _ = identities.token("unseen", "admin")
    assert status(service, identities.admin) == 200
    keystone.stop()
    try:
        assert (status(service, identities.admin), status(service, unseen)) == (200, 503)
    finally:
        keystone.start()
    assert status(service, unseen) == 200
