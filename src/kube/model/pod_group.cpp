#include "kube/model/pod_group.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace berth::kube {

std::string_view to_string(GroupDialect dialect) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Kubernetes", "coscheduling", "scheduling.sigs.k8s.io", "Volcano", "KAI", "Kueue"});
  return kNames[static_cast<std::size_t>(dialect)];
}

Symbol group_key(GroupDialect dialect, std::string_view name) {
  return Symbol(fmt::format("{}/{}", to_string(dialect), name));
}

void Membership::join(GroupDialect its_dialect, std::string_view its_name) {
  dialect = its_dialect;
  name = Symbol(its_name);
  object = key = group_key(dialect, its_name);
}

std::string_view PodGroup::condition() const {
  return api_version.str().ends_with("/v1alpha2") ? "PodGroupScheduled"
                                                  : "PodGroupInitiallyScheduled";
}

std::optional<std::size_t> TopologyLevels::find(const Symbol& level) const {
  const std::optional<std::int64_t> tier = parse_integer(level.str());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const Level& each = levels[i];
    if (each.label == level || each.alias == level) return i;
    if (tier && each.tier != 0 && (each.tier <= *tier || i + 1 == levels.size())) return i;
  }
  return std::nullopt;
}

}  // namespace berth::kube
