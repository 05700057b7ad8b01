#include "kube/model/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>

#include "base/error.h"
#include "ledger/ledger.h"

namespace berth::kube {
namespace {

constexpr std::array<std::string_view, 4> kBuiltIn{"cpu", "memory", "ephemeral-storage", "pods"};

// Names are only ever added, and each before its id is handed out, so reading one needs no lock.
struct Registry {
  Registry() { std::ranges::copy(kBuiltIn, names.begin()); }

  std::mutex mutex;
  std::map<std::string_view, ResourceId> added;
  std::array<std::string, kMaxResources> names;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

bool is_bytes(ResourceId resource) {
  return resource == kMemory || resource == kEphemeralStorage || is_huge_pages(resource);
}

}  // namespace

ResourceId resource_named(std::string_view name) {
  for (std::size_t i = 0; i < kBuiltIn.size(); ++i) {
    if (name == kBuiltIn[i]) return static_cast<ResourceId>(i);
  }
  Registry& known = registry();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.added.find(name); found != known.added.end()) return found->second;
  const std::size_t next = kBuiltIn.size() + known.added.size();
  if (next == kMaxResources) {
    throw InputError(fmt::format("{}: past the limit of {} resource names", name, kMaxResources));
  }
  known.names[next] = name;
  return known.added[known.names[next]] = static_cast<ResourceId>(next);
}

const std::string& name_of(ResourceId resource) { return registry().names[index(resource)]; }

bool is_huge_pages(ResourceId resource) {
  return resource > kPods && name_of(resource).starts_with("hugepages-");
}

bool is_extended(ResourceId resource) {
  if (resource <= kPods) return false;
  const std::string& name = name_of(resource);
  return name.find('/') != std::string::npos && name.find("kubernetes.io/") == std::string::npos;
}

bool is_listed_before(ResourceId a, ResourceId b) {
  return a <= kPods || b <= kPods ? a < b : name_of(a) < name_of(b);
}

Amount to_amount(ResourceId resource, const Quantity& quantity) {
  return resource == kCpu ? quantity.millis() : quantity.units();
}

std::string spell_amount(ResourceId resource, Amount amount) {
  if (resource == kCpu && amount % 1000 != 0) return fmt::format("{}m", amount);
  if (!is_bytes(resource)) return std::to_string(resource == kCpu ? amount / 1000 : amount);
  const bool decimal = amount % 1'000'000 == 0 && amount % (1 << 20) != 0;
  return Quantity::from_units(amount,
                              decimal ? Quantity::Notation::kDecimal : Quantity::Notation::kBinary)
      .str();
}

std::string describe_amount(ResourceId resource, Amount amount) {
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
  for (const auto& [resource, quantity] : more) sum.at(resource) += quantity;
  return sum;
}

Amounts& operator+=(Amounts& sum, const Amounts& more) {
  for (const auto& [resource, amount] : more) {
    Amount& total = sum.at(resource);
    total = checked_sum(total, amount);
  }
  return sum;
}

Amounts to_amounts(const ResourceList& list) {
  Amounts amounts;
  for (const auto& [resource, quantity] : list) {
    if (!quantity.is_zero()) amounts.at(resource) = to_amount(resource, quantity);
  }
  return amounts;
}

absl::InlinedVector<Amounts::Entry, 4> listed(const Amounts& amounts) {
  absl::InlinedVector<Amounts::Entry, 4> entries(amounts.begin(), amounts.end());
  std::ranges::sort(entries, is_listed_before, &Amounts::Entry::resource);
  return entries;
}

std::string describe(const Amounts& amounts) {
  std::string text;
  for (const auto& [resource, amount] : listed(amounts)) {
    if (!text.empty()) text += ", ";
    text += fmt::format("{} {}", name_of(resource), describe_amount(resource, amount));
  }
  return text;
}

}  // namespace berth::kube
