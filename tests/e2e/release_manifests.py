"""What the tests of Kubernetes releases share."""

from manifests import pod_spec

STORAGE = "storage.k8s.io/v1"


def gaps(answer, kind):
    return [each["message"] for each in answer["unchecked"] if each["kind"] == kind]


def container(name, cpu=None, **fields):
    resources = {"requests": {"cpu": cpu}} if cpu else {}
    return {"name": name, "image": "app:1", "resources": resources, **fields}


# For each feature that a node may declare, the spec of a pod that needs it.
NEEDS = {
    "RestartAllContainersOnContainerExits": pod_spec(
        initContainers=[container("i", restartPolicyRules=[{"action": "RestartAllContainers"}])]
    ),
    "UserNamespacesHostNetworkSupport": pod_spec(hostNetwork=True, hostUsers=False),
    "VolumeBindMountOptions": {
        "containers": [container("c", volumeMounts=[{"name": "v", "bindMountOptions": ["noexec"]}])]
    },
}
