"""Where the real service is wrong, and what berth adds: all that the comparison cannot cover."""

import json
import ssl
import subprocess
import urllib.request
from urllib.parse import urlsplit

import pytest
from conftest import BERTH, run_berth
from placement_calls import GOLD, Api, connect, new_uuid, openstack
from servers import BerthPlacement


@pytest.fixture
def service():
    with BerthPlacement(BERTH) as started:
        yield started


@pytest.fixture
def api(service):
    return Api(service.url)


def detail(reply):
    return reply.json()["errors"][0]["detail"]


def test_the_real_client_drives_it(service):
    def run(*args):
        login = ["--os-auth-type=admin_token", "--os-token=admin", f"--os-endpoint={service.url}"]
        return openstack(*login, *args)

    def ask(*args):
        done = run(*args, "-f", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    rp = ask("resource", "provider", "create", "node")["uuid"]
    ask("resource", "provider", "inventory", "set", rp, "--resource", "VCPU=8")
    found = ask("allocation", "candidate", "list", "--resource", "VCPU=6")
    assert [row["resource provider"] for row in found] == [rp]
    claim = ["--allocation", f"rp={rp},VCPU=6", "--project-id=p", "--user-id=u"]
    claim = ["resource", "provider", "allocation", "set", *claim]
    assert ask(*claim, new_uuid())[0]["resources"] == {"VCPU": 6}
    assert "would exceed the capacity" in run(*claim, new_uuid()).stderr


def test_amounts_do_not_leak_between_candidates(api):
    host = api.add_provider("host", VCPU=8)
    for name in "ab":
        api.add_provider(name, parent=host, VGPU=1)
    found = api.candidates(
        "resources=VCPU:1&resources1=VCPU:2&resources2=VGPU:1&group_policy=isolate"
    )
    assert [one["allocations"][host]["resources"] for one in found] == [{"VCPU": 3}] * 2


def test_a_shared_pool_serves_every_tree(api):
    shared = [new_uuid()]
    api.add_provider("pool", traits=["MISC_SHARES_VIA_AGGREGATE"], aggregates=shared, DISK_GB=100)
    hosts = {api.add_provider(name, aggregates=shared, VCPU=8) for name in "abc"}
    found = api.candidates("resources=DISK_GB:1&resources1=VCPU:1")
    assert {one["mappings"]["1"][0] for one in found} == hosts


def test_a_group_may_only_forbid(api):
    root = api.add_provider("root")
    api.add_provider("child", parent=root, traits=["HW_NUMA_ROOT"], VCPU=8)
    found = api.candidates(
        "resources1=VCPU:1&required2=!HW_NUMA_ROOT&same_subtree=1,2&group_policy=none"
    )
    assert [one["mappings"]["2"] for one in found] == [[root]]


def test_a_failed_first_write_leaves_no_consumer(api):
    consumer = new_uuid()
    assert api.claim(consumer, new_uuid(), VCPU=1).status == 400
    assert api.claim(consumer, api.add_provider("host", VCPU=1), VCPU=1).status == 204


def test_use_above_capacity_may_stay_or_shrink_but_not_grow(api):
    host, consumer = api.add_provider("host", VCPU=8), new_uuid()
    assert api.claim(consumer, host, VCPU=8).status == 204
    api.put(host, inventories={"VCPU": {"total": 4}})
    assert api.claim(consumer, host, 1, VCPU=8).status == 204
    assert api.claim(consumer, host, 2, VCPU=6).status == 204
    assert api.claim(consumer, host, 3, VCPU=7).status == 409


def test_renaming_a_class_keeps_what_is_allocated(api):
    node, consumer = api.add_provider("node", **{GOLD: 1}), new_uuid()
    api.claim(consumer, node, **{GOLD: 1})
    api.expect("PUT", f"/resource_classes/{GOLD}", {"name": "CUSTOM_NEW"}, "1.6")
    assert api.part(node, "usages") == {"CUSTOM_NEW": 1}
    assert api.part(node, "allocations")[consumer]["resources"] == {"CUSTOM_NEW": 1}


def test_an_endless_answer_is_refused_and_a_limit_cures_it(api):
    host = api.add_provider("host")
    for device in range(16):
        api.add_provider(f"gpu{device}", parent=host, VGPU=1)
    query = "&".join(f"resources{n}=VGPU:1" for n in range(1, 13)) + "&group_policy=none"
    reply = api.call("GET", f"/allocation_candidates?{query}")
    assert reply.status == 400 and "limit" in detail(reply)
    assert len(api.candidates(f"{query}&limit=50")) == 50


def test_an_empty_answer_is_explained(api):
    api.add_provider("small", traits=["HW_CPU_X86_AVX2"], VCPU=2)
    api.add_provider("old", VCPU=1)
    api.claim(new_uuid(), api.add_provider("busy", traits=["HW_CPU_X86_AVX2"], VCPU=8), VCPU=5)
    query = "resources1=VCPU:4&required1=HW_CPU_X86_AVX2"
    assert api.candidates(query) == []
    (part,) = api.expect("GET", f"/berth/explain?{query}")["parts"]
    removed = {step["constraint"]: step["removed"] for step in part["providers"] if step["removed"]}
    assert removed == {"trait HW_CPU_X86_AVX2": 1, "4 VCPU free": 2}
    assert (part["nearest_miss"]["name"], part["nearest_miss"]["free"]) == ("busy", {"VCPU": 3})


def test_a_callers_text_stays_text(service, api):
    page = api.call(
        "GET",
        "/resource_providers/%3Cscript%3E%0Aforged",
        headers={"accept": "text/html,*/*;q=0.5"},
    )
    assert page.status == 404 and b"&lt;script&gt;" in page.raw and b"\nforged" not in page.raw
    assert "\nforged" not in service.log
    for path in ("/traits/%FF", "/resource_providers?name=%FF"):
        assert api.call("GET", path).json()["errors"][0]["status"] in (400, 404)
    assert "1.?" in api.call("GET", "/traits", version="1.\xff").json()["errors"][0]["detail"]


def test_requests_are_logged_by_id_and_counted(service, api):
    sent = f"req-{new_uuid()}"
    reply = api.call("GET", "/traits", headers={"x-openstack-request-id": sent})
    assert f"[{sent} {reply.headers['x-openstack-request-id']} admin]" in service.log
    api.add_provider("host")
    metrics = api.call("GET", "/metrics", headers={"x-auth-token": None}).raw.decode()
    assert 'berth_placement_requests_total{route="traits:list",status="200"} 1' in metrics
    assert 'berth_placement_records{kind="provider"} 1' in metrics
    assert service.stop() == 0


def test_a_real_token_sent_to_noauth2_is_not_logged(service, api):
    assert api.call("GET", "/traits", headers={"x-auth-token": "gAAAAAsecret"}).status == 403
    assert '"GET /traits" 403' in service.log and "secret" not in service.log


def test_allocations_are_listed_in_the_order_of_their_providers(api):
    hosts, consumer = [api.add_provider(name, VCPU=1) for name in "abcdef"], new_uuid()
    body = {"allocations": {rp: {"resources": {"VCPU": 1}} for rp in sorted(hosts)}}
    api.expect(
        "PUT", f"/allocations/{consumer}", body | {"project_id": "p", "user_id": "u"}, "1.12"
    )
    assert list(api.expect("GET", f"/allocations/{consumer}")["allocations"]) == hosts


def test_newer_standard_names_can_be_added_for_good():
    flags = ["--standard-trait=HW_NEW", "--standard-resource-class=QPU"]
    with BerthPlacement(BERTH, *flags) as first:
        database = f"sqlite:///{first.home}/berth-placement.db"
        with BerthPlacement(BERTH, database=database) as second:
            api = Api(second.url)
            api.add_provider("host", traits=["HW_NEW"], QPU=1)
            assert len(api.candidates("resources=QPU:1&required=HW_NEW")) == 1
            assert api.call("DELETE", "/traits/HW_NEW").status == 400


def test_the_traits_of_a_current_nova_are_standard(api):
    known = api.expect("GET", "/traits")["traits"]
    reported = ["COMPUTE_ADDRESS_SPACE_EMULATED", "COMPUTE_NET_VIRTIO_PACKED", "HW_NVME_WZS"]
    assert len(known) == 377 and set(reported) < set(known)
    api.add_provider("host", traits=reported, VCPU=1)


def test_a_newer_nova_can_use_traits_that_berth_has_not_heard_of(service, api):
    newer = ["COMPUTE_NEXT_YEAR", "HW_CPU_X86_NEXT_YEAR"]
    host = api.add_provider("host", traits=["COMPUTE_NODE"], VCPU=1)
    for traits in ("root_required=!HW_UNSEEN", "required=in:COMPUTE_NODE,HW_UNSEEN"):
        assert len(api.candidates(f"resources=VCPU:1&{traits}")) == 1
    # What nova-compute does before it reports them.
    assert api.expect("GET", f"/traits?name=in:{','.join(newer)}")["traits"] == []
    assert [api.call("PUT", f"/traits/{name}").status for name in newer * 2] == [201, 201, 204, 204]
    api.put(host, traits=newer)

    service.stop()
    service.start()
    api = Api(service.url)
    assert len(api.candidates(f"resources=VCPU:1&required={newer[0]}")) == 1
    for name in ("GOLD", "CUSTON_GOLD", "HW_", "HW_lower", "COMPUTE_NODE"):
        assert api.call("PUT", f"/traits/{name}").status == 400
    for traits in ("HW_UNSEEN", "!CUSTOM_UNSEEN"):
        query = f"/allocation_candidates?resources=VCPU:1&required={traits}"
        assert api.call("GET", query).status == 400
    assert api.call("GET", "/traits/HW_UNSEEN").status == 404


def test_tls_under_a_prefix(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=b -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True)
    flags = ["--tls-cert-file", certificate, "--tls-private-key-file", key, "--prefix=/placement/"]
    with BerthPlacement(BERTH, *flags) as service:
        headers = {"x-auth-token": "admin", "content-type": "application/json"}
        request = urllib.request.Request(
            f"{service.url}/resource_providers", b'{"name":"a"}', headers
        )
        trust = ssl.create_default_context(cafile=certificate)
        location = urllib.request.urlopen(request, context=trust).headers["location"]
        assert location.startswith(f"{service.url}/resource_providers/")
        shown = urllib.request.urlopen(
            urllib.request.Request(location, None, headers), context=trust
        )
        assert json.load(shown)["links"][0]["href"] == urlsplit(location).path

        def audit(**env):
            return run_berth("placement", "audit", "--placement", service.url, env=env)

        assert audit(OS_CACERT=str(certificate)).code == 0
        assert audit().code == 3 and "certificate" in audit().err


def test_limits_on_bodies_and_idle_connections():
    with BerthPlacement(BERTH, "--max-body-bytes=100", "--idle-timeout=1") as service:
        assert (
            Api(service.url).call("POST", "/resource_providers", {"name": "x" * 99}).status == 413
        )
        with connect(service) as idle:
            idle.settimeout(60)
            assert idle.recv(1) == b""


def test_placement_conf_is_read(tmp_path):
    conf = tmp_path / "placement.conf"
    conf.write_text(
        f"[api]\nauth_strategy = noauth2\n[placement_database]\nconnection = sqlite:///{tmp_path}/x\n"
        "[placement]\nrandomize_allocation_candidates = True\n"
        "[cors]\nallowed_origin = https://portal.example\n"
    )
    with BerthPlacement(BERTH, "--config-file", conf) as service:
        api = Api(service.url)
        for name in "abcd":
            api.add_provider(name, VCPU=1)
        assert len({str(api.candidates("resources=VCPU:1&limit=1")) for _ in range(40)}) > 1
        for origin, allowed in (("https://portal.example", True), ("https://other.example", False)):
            reply = api.call("OPTIONS", "/traits", headers={"origin": origin})
            assert ("access-control-allow-origin" in reply.headers) == allowed
    assert (tmp_path / "x").exists()


@pytest.mark.parametrize("given", ["/placement.conf", "", "/", "/conf.d", "/conf.d/"])
def test_a_policy_of_ones_own_is_refused_however_the_configuration_is_named(tmp_path, given):
    (tmp_path / "conf.d").mkdir()
    for conf in ("placement.conf", "conf.d/api.conf"):
        (tmp_path / conf).write_text("[api]\nauth_strategy = keystone\n")
    (tmp_path / "policy.yaml").write_text('# mine\n"placement:usages": "!"\n')
    refused = run_berth("placement", "serve", f"--config-file={tmp_path}{given}")
    assert refused.code == 2 and "placement:usages" in refused.err


@pytest.mark.parametrize(
    "flags, code, complaint",
    [
        ([], 2, "--auth noauth2"),
        (["--auth=noauth2", "--listen=0.0.0.0:0"], 2, "--insecure-noauth"),
        (["--auth=noauth2", "--database=redis://h/0"], 2, "a database URL starts with"),
        (["--auth=noauth2", "--database=postgresql://u:secret@127.0.0.1:1/d"], 3, "refused"),
    ],
)
def test_it_does_not_start_unsafely_or_in_vain(berth, tmp_path, flags, code, complaint):
    # In place of any that the machine has.
    (tmp_path / "placement.conf").touch()
    (tmp_path / "placement.conf.d").mkdir()
    result = berth("placement", "serve", *flags, env={"HOME": str(tmp_path)})
    assert result.code == code and complaint in result.err and "secret" not in result.err
