#include "base/text.h"
#include "openstack/nova/extra_spec.h"
#include "openstack/nova/filter.h"

namespace berth::nova {

// The host's own attributes and stats meet the flavor's `capabilities:` specs. A key without a
// scope counts only on a host that has something of that name.
Verdict compute_capabilities(const Host& host, const Request& request, const Config& /*config*/) {
  Verdict verdict;
  for (const auto& [key, spec] : request.flavor.extra_specs) {
    std::vector<std::string_view> path = split(key, ":");
    if (path.size() > 1) {
      if (path.front() != "capabilities") continue;
      path.erase(path.begin());
    } else if (!host.attribute(key) && host.stats[key].is_none()) {
      continue;
    }
    Datum value = host.attribute(path.front()).value_or(Datum());
    if (value.is_none()) value = host.stats[path.front()];
    for (const std::string_view step : std::span(path).subspan(1)) value = value[step];

    // A list is matched as the text that Python prints, so `<in> avx` is true of ['avx2'].
    std::string comparison = fmt::format("{} is {}, wanted '{}'", key, value.repr(), spec);
    if (value.is_none() || !meets_spec(value.str(), spec)) return {false, std::move(comparison)};
    verdict.comparison += (verdict.comparison.empty() ? "" : "; ") + comparison;
  }
  return verdict;
}

}  // namespace berth::nova
