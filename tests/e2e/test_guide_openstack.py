"""The commands of docs/guides/openstack.md, with the real Placement as the reader's cloud."""

import shlex

import pytest
from conftest import BERTH, ROOT
from manual import is_as_shown, shown, type_in
from placement_calls import GOLD, Api, new_uuid
from reference_placement import LOOPBACK, ReferencePlacement
from servers import BerthPlacement, Process

EXPLAIN, SERVE, LOAD, CLAIM, MOVE_IN, MOVE_OUT, CHECK = shown(ROOT / "docs/guides/openstack.md")
TRIAL = "127.0.0.1:8779"


class TrialService(Process):
    """The guide's background command, on a free port."""

    def __init__(self):
        super().__init__()
        self.address = f"{LOOPBACK}:{self.port}"
        self.environment["HOME"] = str(self.home)

    def command(self):
        program, *arguments, background = shlex.split(SERVE[0].replace(TRIAL, self.address))
        assert (program, background) == ("berth", "&")
        return [BERTH, *arguments]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    return tmp_path


def follow(step, folder, addresses=None, code=0):
    """Types the command, with the test's addresses in place of the guide's."""
    command, output = step
    for written, actual in (addresses or {}).items():
        command, output = command.replace(written, actual), output.replace(written, actual)
    done = type_in(command, folder)
    assert done.returncode == code, done.stderr
    printed = done.stdout
    if output.startswith("Verified"):
        # Where this sentence wraps depends on the length of the addresses.
        printed, output = (" ".join(text.split()) + "\n" for text in (printed, output))
    assert is_as_shown(printed, output), done.stdout


def test_no_valid_host_is_explained(folder):
    follow(EXPLAIN, folder, code=1)


def test_the_last_node_is_claimed_once(folder):
    with TrialService() as service:
        addresses = {TRIAL: service.address}
        follow(LOAD, folder, addresses)
        follow(CLAIM, folder, addresses)
        again = type_in(CLAIM[0].replace(TRIAL, service.address), folder)
        assert again.returncode == 1 and again.stdout.startswith("No valid host"), again.stderr


def test_a_claim_in_berth_is_copied_back(folder):
    with ReferencePlacement() as real, BerthPlacement(BERTH) as ours:
        follow(LOAD, folder, {f"http://{TRIAL}": real.url})
        addresses = {"http://controller:8778": real.url, "http://controller:8779": ours.url}
        follow(MOVE_IN, folder, addresses)

        api, server = Api(ours.url), new_uuid()
        (node,) = api.expect("GET", "/resource_providers?name=node-3")["resource_providers"]
        assert api.claim(server, node["uuid"], **{GOLD: 1}).status == 204

        follow(MOVE_OUT, folder, addresses)
        assert list(Api(real.url).part(node["uuid"], "allocations")) == [server]
        assert len(list(folder.glob("placement-backup-*.json"))) == 1


def test_nova_conf_is_checked(folder):
    follow(CHECK, folder)
