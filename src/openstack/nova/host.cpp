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
  if (name == "hypervisor_type") return hypervisor_type.empty() ? Datum() : Datum(hypervisor_type);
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
  const auto other = std::ranges::find(others, name, &Datum::Entry::key);
  if (other != others.end()) return other->value;
  return name == "cpu_info" || name == "host_ip" ? std::optional(Datum()) : std::nullopt;
}

std::set<std::string> Host::tags(std::string_view key) const {
  std::set<std::string> all;
  if (const auto found = metadata.find(key); found != metadata.end()) {
    for (const std::string& written : found->second) {
      for (const std::string_view tag : openstack::comma_separated(written)) all.emplace(tag);
    }
  }
  return all;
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
