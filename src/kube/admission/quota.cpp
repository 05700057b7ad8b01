#include "kube/admission/quota.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

using Line = QuotaAccount::Line;
using enum Line::Kind;

// nullopt for a limit on Services, storage and the like.
std::optional<Line> line_for(const std::string& name, const Quantity& hard) {
  if (name == "count/pods") return Line{name, kPodObjects, kPods, hard};
  if (name == "pods") return Line{name, kLivePods, kPods, hard};
  const bool limits = name.starts_with("limits.");
  const bool prefixed = limits || name.starts_with("requests.");
  const std::string_view bare = std::string_view(name).substr(prefixed ? name.find('.') + 1 : 0);
  const bool built_in = bare == "cpu" || bare == "memory" || bare == "ephemeral-storage";
  const bool extended = prefixed && bare.find('/') != std::string_view::npos;
  if (!built_in && (limits || !(extended || bare.starts_with("hugepages-")))) return std::nullopt;
  return Line{name, limits ? kLimits : kRequests, ResourceName(bare), hard};
}

bool in_scope(const Requirement& scope, const PodSpec& spec) {
  const bool best_effort = spec.footprint.qos == QosClass::kBestEffort;
  if (scope.key == "Terminating") return spec.has_deadline;
  if (scope.key == "NotTerminating") return !spec.has_deadline;
  if (scope.key == "BestEffort") return best_effort;
  if (scope.key == "NotBestEffort") return !best_effort;
  if (scope.key == "PriorityClass") {
    return scope.accepts(spec.priority_class.empty() ? nullptr : &spec.priority_class);
  }
  return scope.key == "CrossNamespacePodAffinity" &&
         std::ranges::any_of(*spec.pod_affinity, &AffinityTerm::crosses_namespaces);
}

bool covers(const QuotaAccount& account, const Pod& pod) {
  return !account.lines.empty() &&
         std::ranges::all_of(account.quota->scopes,
                             [&](const Requirement& scope) { return in_scope(scope, *pod.spec); });
}

Quantity cost(const Line& line, const Pod& pod, const Resources& charged) {
  if (pod.is_finished() && line.kind != kPodObjects) return {};
  if (line.kind == kPodObjects || line.kind == kLivePods) return Quantity::from_units(1);
  return (line.kind == kLimits ? charged.limits : charged.requests)[line.resource];
}

// A quota on cpu or memory makes every container state it, unless the pod does so for them all.
std::optional<std::string> unstated(const QuotaAccount& account, const PodSpec& spec) {
  if (!spec.pod_level.empty()) return std::nullopt;
  std::vector<std::string> parts;
  for (const Line& line : account.lines) {
    if (!line.resource.is_compute()) continue;
    std::vector<std::string> names;
    for (const Container& container : spec.containers) {
      const Resources& stated = container.resources;
      if (!(line.kind == kLimits ? stated.limits : stated.requests).has(line.resource)) {
        names.push_back(container.name.str());
      }
    }
    std::ranges::sort(names);
    if (!names.empty()) parts.push_back(fmt::format("{} for: {}", line.name, join(names, ",")));
  }
  if (parts.empty()) return std::nullopt;
  return fmt::format("failed quota: {}: must specify {}", account.quota->name.name.str(),
                     join(parts, "; "));
}

std::optional<std::string> exceeded(const QuotaAccount& account, const Pod& pod) {
  const Resources charged = charged_resources(*pod.spec);
  Excess excess;
  for (const Line& line : account.lines) {
    excess.consider(line.name, cost(line, pod, charged), line.used, line.hard);
  }
  return excess.message(*account.quota);
}

}  // namespace

void Excess::consider(const std::string& line, const Quantity& more, const Quantity& used,
                      const Quantity& hard) {
  if (more.is_zero() || used + more <= hard) return;
  requested_.push_back(line + "=" + more.str());
  used_.push_back(line + "=" + used.str());
  limited_.push_back(line + "=" + hard.str());
}

std::optional<std::string> Excess::message(const ResourceQuota& quota) const {
  if (requested_.empty()) return std::nullopt;
  return fmt::format("exceeded quota: {}, requested: {}, used: {}, limited: {}",
                     quota.name.name.str(), join(requested_, ","), join(used_, ","),
                     join(limited_, ","));
}

template <typename Visit>
void Quotas::for_each_account(const Pod& pod, Visit visit) {
  const auto found = accounts_->find(pod.ns);
  if (found == accounts_->end()) return;
  const Resources charged = charged_resources(*pod.spec);
  for (QuotaAccount& account : found->second) {
    if (covers(account, pod)) visit(account, charged);
  }
}

Quotas::Quotas(const Cluster& cluster, bool stored_only) {
  for (const auto& [name, quota] : cluster.catalog().all<ResourceQuota>()) {
    QuotaAccount& account = (*accounts_)[name.ns].emplace_back(QuotaAccount{&quota});
    for (const auto& [limit, hard] : quota.hard) {
      if (std::optional<Line> line = line_for(limit, hard)) {
        account.lines.push_back(std::move(*line));
      }
    }
  }
  if (accounts_->empty()) return;
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.phase == Phase::kNew || (stored_only && pod.origin != Origin::kCluster)) return;
    for_each_account(pod, [&](QuotaAccount& account, const Resources& charged) {
      for (Line& line : account.lines) line.used += cost(line, pod, charged);
      if (!pod.is_finished() || std::ranges::count(account.lines, kPodObjects, &Line::kind) != 0) {
        account.pods.push_back(id);
      }
    });
  });
}

std::optional<std::string> Quotas::check(const Pod& pod) const {
  const auto found = accounts_->find(pod.ns);
  if (found == accounts_->end()) return std::nullopt;
  for (const bool stating : {true, false}) {
    for (const QuotaAccount& account : found->second) {
      if (!covers(account, pod)) continue;
      if (auto message = stating ? unstated(account, *pod.spec) : exceeded(account, pod)) {
        return message;
      }
    }
  }
  return std::nullopt;
}

void Quotas::post(const Pod& pod, bool charges, Cluster& cluster) {
  for_each_account(pod, [&](QuotaAccount& account, const Resources& charged) {
    for (Line& line : account.lines) {
      cluster.on_undo([alive = accounts_, &line, before = line.used] { line.used = before; });
      if (charges) {
        line.used += cost(line, pod, charged);
      } else {
        line.used -= cost(line, pod, charged);
      }
    }
  });
}

Amount quota_amount(std::string_view name, const Quantity& quantity) {
  const bool is_cpu = name == "cpu" || name == "requests.cpu" || name == "limits.cpu";
  return is_cpu ? quantity.millis() : quantity.units();
}

}  // namespace berth::kube
