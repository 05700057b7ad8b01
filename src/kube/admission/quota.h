#pragma once

#include <map>
#include <memory>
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

// The limits of one quota that a new object would exceed.
class Excess {
 public:
  void consider(const std::string& line, const Quantity& more, const Quantity& used,
                const Quantity& hard);
  // The API server's message. nullopt if no limit is exceeded.
  std::optional<std::string> message(const ResourceQuota& quota) const;

 private:
  std::vector<std::string> requested_;
  std::vector<std::string> used_;
  std::vector<std::string> limited_;
};

// The accounts of all quotas. The cluster's quotas must keep their limits while this is in use.
class Quotas {
 public:
  // With `stored_only`, it leaves out the pods that the real API server has not seen.
  explicit Quotas(const Cluster& cluster, bool stored_only = false);

  // In order of namespace, then of name.
  const std::map<Symbol, std::vector<QuotaAccount>>& accounts() const { return *accounts_; }

  // The API server's message, if a quota does not allow the pod.
  std::optional<std::string> check(const Pod& pod) const;
  // A trial that is open on the cluster undoes these.
  void charge(const Pod& pod, Cluster& cluster) { post(pod, /*charges=*/true, cluster); }
  void release(const Pod& pod, Cluster& cluster) { post(pod, /*charges=*/false, cluster); }

 private:
  template <typename Visit>
  void for_each_account(const Pod& pod, Visit visit);
  void post(const Pod& pod, bool charges, Cluster& cluster);

  using Accounts = std::map<Symbol, std::vector<QuotaAccount>>;
  // Shared with the trials, which may outlive this.
  std::shared_ptr<Accounts> accounts_ = std::make_shared<Accounts>();
};

// As a map of amounts has it: millicores for cpu, base units for all else.
Amount quota_amount(std::string_view name, const Quantity& quantity);

}  // namespace berth::kube
