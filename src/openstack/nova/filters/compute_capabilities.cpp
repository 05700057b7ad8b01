#include "base/text.h"
#include "openstack/nova/extra_spec.h"
#include "openstack/nova/filter.h"

namespace berth::nova {
namespace {

bool has_capability(const Host& host, std::string_view key, std::string_view place,
                    std::string_view spec, Remarks why) {
  const std::vector<std::string_view> path = split(place, ":");
  Datum value = host.attribute(path.front()).value_or(Datum());
  if (value.is_none()) value = host.stats[path.front()];
  for (const std::string_view step : std::span(path).subspan(1)) value = value[step];

  // A list is matched as the text that Python prints, so `<in> avx` is true of ['avx2'].
  const std::string shown = why ? value.repr() : "";
  if (value.is_none() || !meets_spec(value.str(), spec)) {
    return why.fail("{} is {}, wanted '{}'", key, shown, spec);
  }
  why.add("{} is {}, wanted '{}'", key, shown, spec);
  return true;
}

}  // namespace

// The host's own attributes and stats meet the flavor's `capabilities:` specs. A key without a
// scope counts only on a host that has something of that name.
bool compute_capabilities(const Host& host, const Request& request, const Config& config,
                          Remarks why) {
  constexpr std::string_view kScope = "capabilities:";
  for (const auto& [key, spec] : request.flavor.extra_specs) {
    bool meets = true;
    if (key.starts_with(kScope)) {
      meets = has_capability(host, key, std::string_view(key).substr(kScope.size()), spec, why);
    } else if (key == "hw:maxphysaddr_bits" && config.release >= 29) {
      meets = has_capability(host, key, "cpu_info:maxphysaddr:bits", ">= " + spec, why);
    } else if (key.find(':') == key.npos && (host.attribute(key) || !host.stats[key].is_none())) {
      meets = has_capability(host, key, key, spec, why);
    }
    if (!meets) return false;
  }
  return true;
}

}  // namespace berth::nova
