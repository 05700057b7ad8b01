#pragma once

#include "kube/cluster/cluster.h"

// What the API server and the resource claim controller do for device claims, in books that have
// neither behind them.

namespace berth::kube {

// Gives a `refusal` to each claim of the manifests that the API server would not create.
void settle_new_device_claims(Cluster& cluster);

// Makes a claim of each template that the pod names and has none of yet. If one is refused, it
// makes none and returns the API server's message. It does so too for a claim that the pod names.
std::optional<std::string> add_template_claims(Cluster& cluster, Pod& pod);

// For a copy of a pod: the claims that were made for the original are not its own.
void disown_claims(const Catalog& catalog, Pod& pod);
// A pod that has named its node becomes a consumer of those of its claims that have devices.
void join_claims(Cluster& cluster, const Pod& pod);

// These are Cluster's remove() and unbind() with what follows for the pod's claims: it stops being
// their consumer, and one that has no other loses its devices. A pod that is removed takes along
// the claims that were made for it.
void remove_pod(Cluster& cluster, PodId id);
void unbind_pod(Cluster& cluster, PodId id);
// The same for a pod that is about to end, or to be replaced by one of the same name.
void release_claims(Cluster& cluster, const Pod& pod, bool is_gone);

}  // namespace berth::kube
