#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/filter.h"

namespace berth::nova {
namespace {

// 6.2.1 is 6002001, as a host reports it.
std::optional<std::int64_t> parse_version(std::string_view text) {
  std::vector<std::string_view> parts = split(trim(text), ".");
  if (parts.size() > 3) return std::nullopt;
  parts.resize(3, "0");
  std::int64_t version = 0;
  for (const std::string_view part : parts) {
    const std::optional<std::int64_t> number = parse_integer(part);
    if (number < 0 || number > 999) return std::nullopt;
    version = version * 1000 + *number;
  }
  return version;
}

// As in ">=4.2, <6.0".
bool meets_versions(std::int64_t actual, std::string_view demands) {
  static const std::set<std::string_view> relations{"<", "<=", "==", "!=", ">=", ">"};
  bool meets = true;
  for (const std::string_view demand : openstack::comma_separated(demands)) {
    const std::string_view relation = demand.substr(0, demand.find_first_not_of("<=>!"));
    const std::optional<std::int64_t> wanted = parse_version(demand.substr(relation.size()));
    if (!wanted || !relations.contains(relation)) {
      throw InputError(fmt::format(
          "img_hv_requested_version: expected the like of '>=6.0', found '{}'", demand));
    }
    const char sign = actual < wanted ? '<' : '>';
    meets &= actual == wanted ? relation.ends_with('=') && relation != "!="
                              : relation.starts_with(sign) || relation == "!=";
  }
  return meets;
}

// A host that reports no address bits passes.
bool has_address_bits(const Host& host, const Request& request, Remarks why) {
  const std::optional<std::int64_t> wanted =
      parse_integer(request.image_property("hw_maxphysaddr_bits"));
  if (!wanted) return true;
  const Datum bits = host.cpu_info["maxphysaddr"]["bits"];
  if (!bits.truth()) return true;
  if (why) why.add("{} address bits, wanted {}", bits.str(), *wanted);
  return bits >= Datum(*wanted);
}

}  // namespace

// The host can run the image. Architecture, hypervisor type and mode each need only appear
// somewhere in one of its triples, and a version counts only beside one of them.
bool image_properties(const Host& host, const Request& request, const Config& config, Remarks why) {
  std::string_view architecture = request.image_property("hw_architecture");
  if (architecture.empty()) architecture = config.image_properties_default_architecture;
  const std::array wanted{architecture, request.image_property("img_hv_type"),
                          request.image_property("hw_vm_mode")};
  if (std::ranges::all_of(wanted, &std::string_view::empty)) return true;

  bool passes = std::ranges::any_of(host.supported_instances, [&](const auto& triple) {
    return std::ranges::all_of(wanted, [&](std::string_view part) {
      return part.empty() || std::ranges::count(triple, part) > 0;
    });
  });
  if (why) {
    std::set<std::string> offered;
    for (const auto& triple : host.supported_instances) offered.insert(join(triple, "/"));
    std::set<std::string> parts(wanted.begin(), wanted.end());
    parts.erase("");
    why.add("supports {}; wanted {}", listed(offered), listed(parts));
  }
  const std::string_view versions = request.image_property("img_hv_requested_version");
  if (!versions.empty() && host.hypervisor_version != 0) {
    passes &= meets_versions(host.hypervisor_version, versions);
    why.add("version {}, wanted {}", host.hypervisor_version, versions);
  }
  return passes && (config.release < 29 || has_address_bits(host, request, why));
}

}  // namespace berth::nova
