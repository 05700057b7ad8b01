#include "kube/report/what_if/growth_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace berth::kube::what_if {
namespace {

// Without the error that sums of binary fractions have.
double tidy_price(double price) { return std::stod(fmt::format("{:.12g}", price)); }

std::string spell_price(double price) { return fmt::format("{}", tidy_price(price)); }

std::string describe_bound(const Growth& growth) {
  const std::string_view better = growth.is_priced() ? "cheaper" : "smaller";
  if (growth.lower_bound >= growth.price * (1 - 1e-9)) {
    return fmt::format("No {} set of nodes could hold these pods.", better);
  }
  const std::string bound =
      growth.is_priced()
          ? fmt::format("cost at least {:.6g}", growth.lower_bound)
          : "take at least " +
                counted(static_cast<std::int64_t>(std::ceil(growth.lower_bound - 1e-6)), "node");
  return fmt::format(
      "{}. Even a perfect packing would {}, which is {:.1f}% less.",
      growth.is_cheapest
          ? fmt::format("With any {} set of nodes, the scheduler leaves a pod pending", better)
          : fmt::format("A {} set of nodes may exist", better),
      bound, 100 * (1 - growth.lower_bound / growth.price));
}

void show_limits(Page& page, const Growth& growth) {
  std::map<std::string, std::vector<std::string>> limited;
  for (const Growth::Type& type : growth.types) {
    if (type.is_used_up()) limited[type.limit].push_back(type.name.str());
  }
  for (const auto& [limit, names] : limited) {
    page.paragraph(fmt::format("No more of {}: {}.", list_some(names, 5), limit), Tone::kWarning);
  }
}

}  // namespace

std::string describe_purchases(const Growth& growth) {
  std::vector<const Growth::Type*> bought;
  for (const Growth::Type& type : growth.types) {
    if (type.count != 0) bought.push_back(&type);
  }
  std::ranges::stable_sort(bought, std::greater(), &Growth::Type::count);
  std::vector<std::string> parts;
  parts.reserve(bought.size());
  for (const Growth::Type* type : bought) {
    parts.push_back(
        fmt::format("{} {}{}", type->count, type->is_copy ? "like " : "", type->name.str()));
  }
  const Growth::Type& first = *bought.front();
  const std::string which = bought.size() != 1
                                ? "(" + list_some(parts, 4) + ")"
                                : (first.is_copy ? "like " : "of the type ") + first.name.str();
  return fmt::format("{} {}{}", counted(growth.nodes, "node"), which,
                     growth.is_priced() ? " for a price of " + spell_price(growth.price) : "");
}

void write_purchases(Writer& writer, const Growth& growth) {
  writer.field("nodes", growth.nodes).key("types").object([&] {
    for (const Growth::Type& type : growth.types) {
      if (type.count != 0) writer.field(type.name.str(), type.count);
    }
  });
  writer.array("zones", growth.purchases, [&](const Growth::Purchase& each) {
    writer.object([&] {
      writer.field("type", growth.types[each.type].name.str())
          .field_or_null("zone", each.zone.str());
      writer.field_or_null("nodePool", each.pool.str()).field("nodes", each.count);
    });
  });
  writer.field("price", tidy_price(growth.price))
      .field("lowerBound", tidy_price(growth.lower_bound));
  writer.field("cheapest", growth.is_cheapest);
}

void show_purchases(Page& page, const Growth& growth, bool wide) {
  if (!growth.still_pending.empty()) show_limits(page, growth);
  const auto is_plain_copy = [&](const Growth::Purchase& each) {
    return growth.types[each.type].is_copy && each.zone == growth.types[each.type].zone;
  };
  if (growth.nodes == 0 || (!growth.is_priced() && growth.purchases.size() == 1 &&
                            is_plain_copy(growth.purchases.front()))) {
    return;
  }
  const bool has_pools = std::ranges::any_of(
      growth.purchases, [](const Growth::Purchase& each) { return !each.pool.empty(); });
  Table table{{growth.types.front().is_copy ? "LIKE" : "TYPE", "ZONE", ">NODES"}};
  if (growth.is_priced()) table.headings.emplace_back(">PRICE");
  if (has_pools) table.headings.emplace_back("NODEPOOL");
  for (const auto& [position, zone, pool, count] : growth.purchases) {
    const Growth::Type& type = growth.types[position];
    std::vector<Cell> row{type.name.str(), zone.empty() ? "-" : zone.str(), std::to_string(count)};
    const double price = type.price.value_or(NodeType::kUsualPrice) * static_cast<double>(count);
    if (growth.is_priced()) row.emplace_back(spell_price(price));
    if (has_pools) row.emplace_back(pool.str());
    table.add(std::move(row));
  }
  page.gap();
  show_table(page, std::move(table), wide, "rows");
  page.gap();
  page.paragraph(describe_bound(growth));
}

}  // namespace berth::kube::what_if
