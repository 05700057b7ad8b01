#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

// The limits of quotas on storage, and on the number of objects other than pods.

namespace berth::kube {

// Adds the amounts to the quotas of the namespace, or returns the API server's message.
std::optional<std::string> charge_object(Cluster& cluster, const Symbol& ns,
                                         const QuotaAmounts& amounts);

// Takes them off again, for an object that is deleted.
void refund_object(Cluster& cluster, const Symbol& ns, const QuotaAmounts& amounts);

// Charges the objects of the manifests. Returns the message for each that is refused, by its
// kind/namespace/name. A workload that is refused gets no pods.
std::map<std::string, std::string> charge_new_objects(Cluster& cluster,
                                                      std::vector<Unchecked>& doubts);

}  // namespace berth::kube
