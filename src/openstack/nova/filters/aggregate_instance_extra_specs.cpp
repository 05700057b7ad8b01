#include <algorithm>

#include "openstack/nova/extra_spec.h"
#include "openstack/nova/filter.h"

namespace berth::nova {

// The metadata of the host's aggregates meets the flavor's specs of this scope, and those of none.
Verdict aggregate_instance_extra_specs(const Host& host, const Request& request,
                                       const Config& /*config*/) {
  constexpr std::string_view kScope = "aggregate_instance_extra_specs:";
  Verdict verdict;
  for (const auto& [key, spec] : request.flavor.extra_specs) {
    const bool scoped = key.starts_with(kScope);
    if (!scoped && key.find(':') != key.npos) continue;
    const std::string name = key.substr(scoped ? kScope.size() : 0);
    const std::set<std::string> values = host.tags(name);
    std::string comparison = fmt::format("{} is {}, wanted '{}'", name, listed(values), spec);
    if (std::ranges::none_of(values, [&](const auto& value) { return meets_spec(value, spec); })) {
      return {false, std::move(comparison)};
    }
    verdict.comparison += (verdict.comparison.empty() ? "" : "; ") + comparison;
  }
  return verdict;
}

}  // namespace berth::nova
