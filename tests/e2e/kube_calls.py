"""Objects for a real API server, and ways to write them and to wait for what follows."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

COLLECTIONS = {
    "Pod": "/api/v1/namespaces/{}/pods",
    "Node": "/api/v1/nodes",
    "Namespace": "/api/v1/namespaces",
    "ServiceAccount": "/api/v1/namespaces/{}/serviceaccounts",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "PersistentVolumeClaim": "/api/v1/namespaces/{}/persistentvolumeclaims",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
    "CSINode": "/apis/storage.k8s.io/v1/csinodes",
    "CSIDriver": "/apis/storage.k8s.io/v1/csidrivers",
    "CSIStorageCapacity": "/apis/storage.k8s.io/v1/namespaces/{}/csistoragecapacities",
    "VolumeAttachment": "/apis/storage.k8s.io/v1/volumeattachments",
    "Service": "/api/v1/namespaces/{}/services",
    "LimitRange": "/api/v1/namespaces/{}/limitranges",
    "ResourceQuota": "/api/v1/namespaces/{}/resourcequotas",
    "ReplicationController": "/api/v1/namespaces/{}/replicationcontrollers",
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
    "DaemonSet": "/apis/apps/v1/namespaces/{}/daemonsets",
    "Job": "/apis/batch/v1/namespaces/{}/jobs",
    "CronJob": "/apis/batch/v1/namespaces/{}/cronjobs",
    "PodDisruptionBudget": "/apis/policy/v1/namespaces/{}/poddisruptionbudgets",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "PodGroup": "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/{}/podgroups",
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "DeviceClass": "/apis/resource.k8s.io/v1/deviceclasses",
    "ResourceSlice": "/apis/resource.k8s.io/v1/resourceslices",
    "ResourceClaim": "/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims",
    "ResourceClaimTemplate": "/apis/resource.k8s.io/v1/namespaces/{}/resourceclaimtemplates",
    "DeviceTaintRule": "/apis/resource.k8s.io/v1alpha3/devicetaintrules",
    "Event": "/apis/events.k8s.io/v1/namespaces/{}/events",
    "Lease": "/apis/coordination.k8s.io/v1/namespaces/{}/leases",
    "ClusterRole": "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "ClusterRoleBinding": "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "ValidatingAdmissionPolicy": (
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"
    ),
    "ValidatingAdmissionPolicyBinding": (
        "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"
    ),
    "ValidatingWebhookConfiguration": (
        "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    ),
}


def eventually(check, seconds=120):
    """Returns the first true result of check()."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"{check.__code__} did not come true"
        time.sleep(0.05)
    return result


def node(name, cpu="1", **labels):
    amounts = {"cpu": cpu, "memory": "64Gi", "pods": "110"}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}},
        "status": {"capacity": amounts, "allocatable": amounts},
    }


def pod(name, cpu="100m", labels=None, **spec):
    container = {"name": "main", "image": "example.com/app:1"}
    return {
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels},
        "spec": {"containers": [container | {"resources": {"requests": {"cpu": cpu}}}], **spec},
    }


class Api:
    """A control plane as its administrator sees it. Any refusal fails the test."""

    def __init__(self, plane):
        self.plane = plane

    def call(self, method, path, body=None, content_type="application/json"):
        status, reply = self.plane.request(method, path, body, content_type)
        assert status < 300, reply
        return reply

    @staticmethod
    def path(kind, name=None, namespace="default"):
        return COLLECTIONS[kind].format(namespace) + (f"/{name}" if name else "")

    def create(self, *objects):
        """In order."""
        for each in objects:
            namespace = each["metadata"].get("namespace", "default")
            self.call("POST", self.path(each["kind"], None, namespace), each)

    def create_many(self, objects):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.create, objects))

    def get(self, kind, name, namespace="default"):
        return self.call("GET", self.path(kind, name, namespace))

    def all(self, kind, namespace="default"):
        return self.get(kind, None, namespace)["items"]

    def patch(self, kind, name, changes, namespace="default"):
        path = self.path(kind, name, namespace)
        return self.call("PATCH", path, changes, "application/merge-patch+json")

    def delete(self, kind, name=None, grace=0, namespace="default"):
        self.call("DELETE", self.path(kind, name, namespace), {"gracePeriodSeconds": grace})

    def token(self, account, namespace="default"):
        path = self.path("ServiceAccount", f"{account}/token", namespace)
        return self.call("POST", path, {"spec": {}})["status"]["token"]

    def grant(self, account, *rules):
        """Returns the token of a new service account that has these rights."""
        named = {"metadata": {"name": account}}
        self.create(
            named | {"kind": "ServiceAccount"},
            named | {"kind": "ClusterRole", "rules": rules},
            named
            | {
                "kind": "ClusterRoleBinding",
                "roleRef": {"kind": "ClusterRole", "name": account},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "default"}],
            },
        )
        return self.token(account)

    def kubeconfig(self, path, user, **cluster):
        """Writes one like the administrator's, for another user."""
        config = json.loads(self.plane.kubeconfig.read_text())
        config["users"][0]["user"] = user
        config["clusters"][0]["cluster"] |= {k.replace("_", "-"): v for k, v in cluster.items()}
        path.write_text(json.dumps(config))
        return path
