#include "kube/model/devices.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

// Kubernetes takes the steps in whole units.
Quantity rounded_to_step(const Quantity& asked, const Quantity& least, const Quantity& step) {
  const Sum size = std::max<Sum>(step.units(), 1);
  const Sum steps = (Sum{asked.units()} - least.units() + size - 1) / size;
  return Quantity::from_units(saturated(least.units() + steps * size), Quantity::Notation::kBinary);
}

}  // namespace

std::string AttributeValue::str() const {
  if (type == Type::kInteger) return std::to_string(number);
  if (type == Type::kBoolean) return number != 0 ? "true" : "false";
  return text.str();
}

QualifiedName::QualifiedName(std::string_view its_domain, std::string_view its_id)
    : domain(its_domain), id(its_id), full(fmt::format("{}/{}", its_domain, its_id)) {}

const Quantity* find_portion(const Portions& portions, const Symbol& name) {
  const auto found = std::ranges::find(portions, name, &Portion::name);
  return found != portions.end() ? &found->amount : nullptr;
}

std::optional<Quantity> DeviceCapacity::share_for(const Quantity* asked) const {
  if (asked == nullptr) return policy->usual.value_or(amount);
  if (policy->least) {
    Quantity share = std::max(*asked, *policy->least);
    if (policy->step && share != *policy->least) {
      share = rounded_to_step(share, *policy->least, *policy->step);
    }
    return policy->most && share > *policy->most ? std::nullopt : std::optional(share);
  }
  for (const Quantity& choice : policy->choices) {
    if (*asked <= choice) return choice;
  }
  return policy->choices.empty() ? std::optional(*asked) : std::nullopt;
}

const AttributeValue* Device::attribute(const QualifiedName& wanted, const Symbol& driver) const {
  for (const DeviceAttribute& each : attributes) {
    if (wanted.is(each.name, driver)) return &each.value;
  }
  return nullptr;
}

const DeviceCapacity* Device::capacity(const QualifiedName& wanted, const Symbol& driver) const {
  for (const DeviceCapacity& each : *capacities) {
    if (wanted.is(each.name, driver)) return &each;
  }
  return nullptr;
}

}  // namespace berth::kube
