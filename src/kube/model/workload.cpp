#include "kube/model/workload.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <array>

namespace berth::kube {
namespace {

struct Spelling {
  std::string_view kind;
  std::string_view lower;
  std::string_view abbreviation;
};

constexpr std::array<Spelling, 8> kSpellings{{
    {"Deployment", "deployment", "deploy"},
    {"ReplicaSet", "replicaset", "rs"},
    {"ReplicationController", "replicationcontroller", "rc"},
    {"StatefulSet", "statefulset", "sts"},
    {"DaemonSet", "daemonset", "ds"},
    {"Job", "job", "job"},
    {"CronJob", "cronjob", "cj"},
    {"DeploymentConfig", "deploymentconfig", "dc"},
}};

const Spelling& spelling(WorkloadKind kind) { return kSpellings[static_cast<std::size_t>(kind)]; }

}  // namespace

std::string_view to_string(WorkloadKind kind) { return spelling(kind).kind; }

std::optional<WorkloadKind> parse_workload_kind(std::string_view text) {
  std::string lower(text.substr(0, text.find('.')));
  absl::AsciiStrToLower(&lower);
  const std::string_view singular(lower.data(), lower.size() - (lower.ends_with('s') ? 1 : 0));
  for (std::size_t i = 0; i < kSpellings.size(); ++i) {
    if (singular == kSpellings[i].lower || lower == kSpellings[i].abbreviation) {
      return static_cast<WorkloadKind>(i);
    }
  }
  return std::nullopt;
}

std::string_view Workload::kind_name() const {
  return custom_kind.empty() ? to_string(kind) : custom_kind.str();
}

Name Workload::key() const { return workload_key(kind_name(), name); }

std::string Workload::reference() const {
  return reference_to(kind_name(), role.empty() ? name : Name{name.ns, role->job});
}

bool Workload::is_in_group() const {
  const std::vector<JobRole::Variation>& variations = role->variations;
  return !pod.spec->group.empty() || (!variations.empty() && !variations.front().group.empty());
}

std::string Workload::pod_name(std::int64_t ordinal) const {
  if (!role->is_numbered && ordinal == first_ordinal) return pod_stem.str();
  return fmt::format("{}-{}", (pod_stem.empty() ? name.name : pod_stem).str(), ordinal);
}

Symbol claim_name(const Symbol& claim_template, std::string_view pod) {
  std::string name = claim_template.str();
  const std::size_t star = name.find('*');
  if (star == std::string::npos) return Symbol(fmt::format("{}-{}", name, pod));
  return Symbol(name.replace(star, 1, pod));
}

Name workload_key(std::string_view kind, const Name& name) {
  std::string key = absl::AsciiStrToLower(std::string(kind));
  key += '/';
  key += name.name.str();
  return {name.ns, Symbol(key)};
}

}  // namespace berth::kube
