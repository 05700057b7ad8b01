#include "openstack/nova/host.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {
namespace {

Datum list_of(const std::vector<std::string>& texts) {
  Datum::List items;
  for (const std::string& text : texts) items.emplace_back(text);
  return Datum(std::move(items));
}

template <typename Number, typename Parse>
std::optional<Number> least(const Host& host, std::string_view key, Parse parse) {
  const auto found = host.metadata.find(key);
  if (found == host.metadata.end()) return std::nullopt;
  std::optional<Number> smallest;
  for (const std::string& written : found->second) {
    const std::optional<Number> number = parse(trim(written));
    if (!number || !std::isfinite(static_cast<double>(*number))) return std::nullopt;
    smallest = std::min(smallest.value_or(*number), *number);
  }
  return smallest;
}

}  // namespace

std::optional<Datum> Host::attribute(std::string_view name) const {
  for (const auto& field : kHostCounts) {
    if (field.name == name) return Datum(this->*field.member);
  }
  for (const auto& field : kHostRatios) {
    if (field.name == name) return Datum(this->*field.member);
  }
  if (name == "host") return Datum(host);
  if (name == "hypervisor_hostname" || name == "nodename") return Datum(hypervisor_hostname);
  for (const auto& [known, text] : {std::pair("hypervisor_type", &hypervisor_type),
                                    {"host_ip", &host_ip},
                                    {"uuid", &uuid},
                                    {"cell_uuid", &cell_uuid}}) {
    if (name == known) return text->empty() ? Datum() : Datum(*text);
  }
  if (name == "stats") return stats;
  if (name == "instances") return list_of(instances);
  if (name == "service") {
    return Datum(Datum::Mapping{{"host", Datum(host)},
                                {"disabled", Datum(service.disabled)},
                                {"forced_down", Datum(service.forced_down)}});
  }
  if (name == "supported_instances") {
    Datum::List triples;
    for (const auto& triple : supported_instances) triples.push_back(list_of(triple));
    return Datum(std::move(triples));
  }
  if (name == "cpu_info") return cpu_info;
  return std::nullopt;
}

std::set<std::string> Host::tags(std::string_view key) const {
  std::set<std::string> all;
  any_tag(key, [&](std::string_view tag) {
    all.emplace(tag);
    return false;
  });
  return all;
}

bool Host::has_tag(std::string_view key, std::string_view tag) const {
  return any_tag(key, [&](std::string_view one) { return one == tag; });
}

std::optional<std::int64_t> Host::least_integer(std::string_view key) const {
  return least<std::int64_t>(*this, key, parse_integer);
}

std::optional<double> Host::least_real(std::string_view key) const {
  return least<double>(*this, key, openstack::parse_real);
}

bool Host::holds(std::string_view instance) const {
  return std::ranges::find(instances, instance) != instances.end();
}

}  // namespace berth::nova
