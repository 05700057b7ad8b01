#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/filter.h"

namespace berth::nova {
namespace {

using Alias = std::pair<std::string_view, std::string_view>;

constexpr Alias kArchitectures[] = {{"i386", "i686"},   {"i486", "i686"},    {"i586", "i686"},
                                    {"x86_32", "i686"}, {"x86_32p", "i686"}, {"amd64", "x86_64"}};
constexpr Alias kHypervisors[] = {{"xapi", "xen"}};
constexpr Alias kModes[] = {{"pv", "xen"}, {"hv", "hvm"}, {"baremetal", "hvm"}};

std::string canonical(std::string_view written, std::span<const Alias> aliases) {
  const std::string name = openstack::lower_case(written);
  const auto alias = std::ranges::find(aliases, name, &Alias::first);
  return alias == aliases.end() ? name : std::string(alias->second);
}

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
  const std::set<std::string_view> relations{"<", "<=", "==", "!=", ">=", ">"};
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

}  // namespace

// The host can run the image. Architecture, hypervisor type and mode each need only appear
// somewhere in one of its triples, and a version counts only beside one of them.
Verdict image_properties(const Host& host, const Request& request, const Config& config) {
  std::string_view architecture = request.image_property("hw_architecture");
  if (architecture.empty()) architecture = config.image_properties_default_architecture;
  std::set<std::string> wanted{
      canonical(architecture, kArchitectures),
      canonical(request.image_property("img_hv_type"), kHypervisors),
      canonical(request.image_property("hw_vm_mode"), kModes),
  };
  wanted.erase("");
  if (wanted.empty()) return {};

  Verdict verdict{false};
  std::set<std::string> offered;
  for (const std::vector<std::string>& triple : host.supported_instances) {
    verdict.passes |= std::ranges::includes(std::set(triple.begin(), triple.end()), wanted);
    offered.insert(join(triple, "/"));
  }
  verdict.comparison = fmt::format("supports {}; wanted {}", listed(offered), listed(wanted));
  const std::string_view versions = request.image_property("img_hv_requested_version");
  if (!versions.empty() && host.hypervisor_version != 0) {
    verdict.passes &= meets_versions(host.hypervisor_version, versions);
    verdict.comparison += fmt::format("; version {}, wanted {}", host.hypervisor_version, versions);
  }
  return verdict;
}

}  // namespace berth::nova
