"""Tokens from a real Keystone, and the default policy."""

import json

import pytest
from conftest import BERTH
from placement_calls import Api, openstack
from servers import BerthPlacement, Keystone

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

    def token(self, name, role, system=False):
        """For a new user with one role, on the system or in a new project; and that project."""
        user = self.create("user", name=name, password="pw")["id"]
        project = self.create("project", name=name)["id"]
        roles = self.call("GET", f"/roles?name={role}")["roles"] or [self.create("role", name=role)]
        where = "system" if system else f"projects/{project}"
        self.call("PUT", f"/{where}/users/{user}/roles/{roles[0]['id']}")
        scope = {"system": {"all": True}} if system else self.in_project(name)
        return self.login(name, "pw", scope), project


@pytest.fixture(scope="module")
def keystone():
    with Keystone() as started:
        yield started


@pytest.fixture(scope="module")
def identities(keystone):
    return Identities(keystone)


def guarded(keystone, folder, cache=300, password=Keystone.password):
    conf = folder / "placement.conf"
    conf.write_text(CONF.format(url=keystone.url, password=password, cache=cache))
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


def test_without_keystone_only_cached_tokens_work(keystone, identities, service):
    unseen, _ = identities.token("unseen", "admin")
    assert status(service, identities.admin) == 200
    keystone.stop()
    try:
        assert (status(service, identities.admin), status(service, unseen)) == (200, 503)
    finally:
        keystone.start()
    assert status(service, unseen) == 200
