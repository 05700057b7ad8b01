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
  // What admission adds to the node selector of each pod in it.
  Labels node_selector;
  // The selector is that of an OpenShift project, which OpenShift's DaemonSet controller follows.
  bool is_project = false;
  // It is marked for a webhook that adds containers to its pods.
  bool injects = false;
  // The API server creates nothing in it.
  bool deleting = false;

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
    // If false, it is about each container.
    bool whole_pod = false;
    ResourceList min;
    ResourceList max;
    ResourceList max_ratio;
    Resources defaults;

    bool operator==(const Item&) const = default;
  };

  Name name;
  std::vector<Item> items;
  // The bounds of a claim's size.
  std::optional<Quantity> min_storage;
  std::optional<Quantity> max_storage;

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
  // What counts against its limits on other objects than pods.
  QuotaAmounts counted;

  bool operator==(const ResourceQuota&) const = default;
};

QuotaAmounts quota_cost(const Claim& claim);
QuotaAmounts quota_cost(const DeviceClaimSpec& claim);

// What an object of a manifest adds to the counts of its namespace's quotas, unless it is a pod or
// a claim: those are counted from the books.
struct QuotaCharge {
  // In its namespace, as in configmap/settings.
  Name name;
  QuotaAmounts amounts;
  // The input has no stored object of its kind, so this one may be counted already.
  bool may_exist = false;
  // Among the charges, in the order of the input.
  std::size_t position = 0;

  bool operator==(const QuotaCharge&) const = default;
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
  // status.expectedPods, and why the status says that the pods cannot be counted.
  std::int64_t expected = 0;
  std::string failure;

  bool operator==(const DisruptionBudget&) const = default;
};

// A HorizontalPodAutoscaler.
struct Autoscaler {
  Name name;
  Controller target;
  std::int64_t min_replicas = 1;
  std::int64_t max_replicas = 0;
  // The resources whose usage it measures as a share of the request.
  std::vector<Symbol> utilizations;

  bool operator==(const Autoscaler&) const = default;
};

// Default spreading keeps the pods of one Service apart.
struct Service {
  Name name;
  Labels selector;
  // What a quota counts for it: its load balancer and its node ports.
  QuotaAmounts cost;

  bool operator==(const Service&) const = default;
};

}  // namespace berth::kube
