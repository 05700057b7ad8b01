"""`berth run` on the oldest and the newest real release, with only their roles for kube-scheduler.

The tests that are imported run here once more, on each.
"""

import pytest
from conftest import install
from control_plane import ControlPlane
from kube_calls import node, pod
from running import StockCluster, cluster, start  # noqa: F401
from test_run import (  # noqa: F401
    controllers,
    test_a_terminating_pod_holds_its_room_until_it_is_gone,
    test_claims_wait_for_their_first_consumer,
    test_preemption_keeps_the_room_for_the_preemptor,
    test_the_secure_port_asks_the_api_server_who_may_see_what,
    urgent,
)
from test_run_failures import test_berth_takes_over_from_kube_scheduler  # noqa: F401

# ruff: noqa: F811


@pytest.fixture(scope="module", params=["1.31.4", "1.34.3"])
def release(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBEBUILDER_ASSETS", install("kubernetes", request.param))
        yield request.param.rpartition(".")[0]


@pytest.fixture(scope="module")
def installed(release):
    with ControlPlane() as plane:
        yield StockCluster(plane)


def test_it_follows_the_server_and_asks_for_nothing_that_its_roles_lack(cluster, start, release):
    cluster.create(node("a"), pod("only"))
    berth = start(elect=True)
    assert cluster.bound("only") == "a" and cluster.event("only", "Scheduled")
    assert berth.stop() == 0
    assert berth.logged(f"following Kubernetes {release}") and not berth.logged("forbidden")
