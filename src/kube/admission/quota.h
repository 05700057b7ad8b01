#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// What one ResourceQuota counts, worked out from the pods.
struct QuotaAccount {
  // One of its hard limits that is about pods.
  struct Line {
    enum class Kind : std::uint8_t { kPodObjects, kLivePods, kRequests, kLimits };

    std::string name;
    Kind kind;
    ResourceName resource;
    Quantity hard;
    Quantity used;
  };

  const ResourceQuota* quota;
  // In order of name.
  std::vector<Line> lines;
  // Those that it counted at the start.
  std::vector<PodId> pods;
};

// The accounts of all quotas. The cluster's quotas must stay as they are while this is in use.
class Quotas {
 public:
  // With `stored_only`, it leaves out the pods that the real API server has not seen.
  explicit Quotas(const Cluster& cluster, bool stored_only = false);

  // In order of namespace, then of name.
  const std::map<Symbol, std::vector<QuotaAccount>>& accounts() const { return accounts_; }

  // The API server's message, if a quota does not allow the pod.
  std::optional<std::string> check(const Pod& pod) const;
  void charge(const Pod& pod);
  void release(const Pod& pod);

 private:
  template <typename Visit>
  void for_each_account(const Pod& pod, Visit visit);

  std::map<Symbol, std::vector<QuotaAccount>> accounts_;
};

// As a map of amounts has it: millicores for cpu, base units for all else.
Amount quota_amount(std::string_view name, const Quantity& quantity);

}  // namespace berth::kube
