#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/model/workload.h"

// The objects that shape, admit and protect pods.

namespace berth::kube {

struct Namespace {
  Name name;
  Labels labels;

  bool operator==(const Namespace&) const = default;
};

struct PriorityClass {
  Name name;
  Priority value{};
  bool is_default = false;
  bool may_preempt = true;

  bool operator==(const PriorityClass&) const = default;
};

struct RuntimeClass {
  Name name;
  Interned<ResourceList> overhead;
  Labels node_selector;
  Tolerations tolerations;

  bool operator==(const RuntimeClass&) const = default;
};

struct LimitRange {
  struct Item {
    // Else it is about each container.
    bool whole_pod = false;
    ResourceList min;
    ResourceList max;
    ResourceList max_ratio;
    Resources defaults;

    bool operator==(const Item&) const = default;
  };

  Name name;
  std::vector<Item> items;

  bool operator==(const LimitRange&) const = default;
};

// By a quota's own names for things: pods, requests.cpu, count/services.
using QuotaAmounts = std::map<std::string, Quantity, std::less<>>;

struct ResourceQuota {
  Name name;
  QuotaAmounts hard;
  // status.used, if there is a status.
  std::optional<QuotaAmounts> reported;
  // The key is the scope's name. A plain scope is an Exists.
  std::vector<Requirement> scopes;

  bool operator==(const ResourceQuota&) const = default;
};

struct DisruptionBudget {
  Name name;
  // If unset, it matches no pod.
  std::optional<Selector> selector;
  std::optional<Share> min_available;
  std::optional<Share> max_unavailable;
  // unhealthyPodEvictionPolicy: AlwaysAllow.
  bool lets_unhealthy_go = false;
  // status.disruptionsAllowed, if there is a status.
  std::optional<std::int64_t> allowed;
  // The pods whose eviction `allowed` has taken into account already.
  std::vector<std::string> disrupted;

  bool operator==(const DisruptionBudget&) const = default;
};

// Default spreading keeps the pods of one Service apart.
struct Service {
  Name name;
  Labels selector;

  bool operator==(const Service&) const = default;
};

}  // namespace berth::kube
