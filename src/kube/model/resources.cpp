#include "kube/model/resources.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

namespace berth::kube {
namespace {

// In the order of their ranks.
const std::array<std::string, 4>& built_in_names() {
  static const std::array<std::string, 4> names{"cpu", "memory", "ephemeral-storage", "pods"};
  return names;
}

bool is_bytes(const ResourceName& resource) {
  return resource == kMemory || resource == kEphemeralStorage || is_huge_pages(resource);
}

}  // namespace

ResourceName::ResourceName(std::string_view text)
    : rank_(
          static_cast<Rank>(std::ranges::find(built_in_names(), text) - built_in_names().begin())),
      text_(is_built_in() ? Symbol() : Symbol(text)) {}

const std::string& ResourceName::str() const {
  return is_built_in() ? built_in_names()[index(*this)] : text_.str();
}

bool is_huge_pages(const ResourceName& resource) {
  return !resource.is_built_in() && resource.str().starts_with("hugepages-");
}

bool is_extended(const ResourceName& resource) {
  if (resource.is_built_in()) return false;
  const std::string& name = resource.str();
  return name.find('/') != std::string::npos && name.find("kubernetes.io/") == std::string::npos;
}

Amount to_amount(const ResourceName& resource, const Quantity& quantity) {
  return resource == kCpu ? quantity.millis() : quantity.units();
}

std::string spell_amount(const ResourceName& resource, Amount amount) {
  if (resource == kCpu && amount % 1000 != 0) return fmt::format("{}m", amount);
  if (!is_bytes(resource)) return std::to_string(resource == kCpu ? amount / 1000 : amount);
  const bool decimal = amount % 1'000'000 == 0 && amount % (1 << 20) != 0;
  return Quantity::from_units(amount,
                              decimal ? Quantity::Notation::kDecimal : Quantity::Notation::kBinary)
      .str();
}

std::string describe_amount(const ResourceName& resource, Amount amount) {
  constexpr Amount kMi = 1 << 20;
  if (!is_bytes(resource) || std::abs(amount) < kMi || amount % (kMi << 10) == 0) {
    return spell_amount(resource, amount);
  }
  const double mebibytes = static_cast<double>(amount) / kMi;
  if (std::abs(mebibytes) < 10'000) return fmt::format("{:.0f}Mi", mebibytes);
  if (std::abs(mebibytes) < 1024 * 10'000) return fmt::format("{:.1f}Gi", mebibytes / 1024);
  return fmt::format("{:.1f}Ti", mebibytes / kMi);
}

ResourceList& operator+=(ResourceList& sum, const ResourceList& more) {
  sum.merge(more, [](Quantity& own, const Quantity& others) { own += others; });
  return sum;
}

Amounts& operator+=(Amounts& sum, const Amounts& more) {
  sum.merge(more, [](Amount& own, Amount others) { own = saturated_sum(own, others); });
  return sum;
}

Amounts to_amounts(const ResourceList& list) {
  Amounts amounts;
  for (const auto& [resource, quantity] : list) {
    if (quantity > Quantity()) amounts.at(resource) = to_amount(resource, quantity);
  }
  return amounts;
}

std::string describe(const Amounts& amounts) {
  std::string text;
  for (const auto& [resource, amount] : amounts) {
    if (!text.empty()) text += ", ";
    text += fmt::format("{} {}", resource.str(), describe_amount(resource, amount));
  }
  return text;
}

}  // namespace berth::kube
