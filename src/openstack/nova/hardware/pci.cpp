#include "openstack/nova/hardware/pci.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "base/text.h"

namespace berth::nova {
namespace {

bool has_tags(const PciPool& pool, const Properties& spec) {
  return std::ranges::all_of(spec, [&](const auto& tag) {
    const std::string_view value = value_of(pool.tags, tag.first);
    return absl::EqualsIgnoreCase({value.data(), value.size()}, tag.second);
  });
}

// Physical functions, vDPA devices and remotely managed ones go only to those who ask for the kind.
bool is_kept_from(const PciPool& pool, const PciRequest& request) {
  const std::string_view type = value_of(pool.tags, "dev_type");
  const auto asks_for_type = [&](const Properties& spec) {
    return value_of(spec, "dev_type") == type;
  };
  const auto is_remote = [](const Properties& tags) {
    return means_true(value_of(tags, "remote_managed"));
  };
  return ((type == "type-PF" || type == "vdpa") &&
          std::ranges::none_of(request.specs, asks_for_type)) ||
         (is_remote(pool.tags) && std::ranges::none_of(request.specs, is_remote));
}

// Where a device may be: in the server's cells, on their sockets, in its cells or an unknown cell,
// or anywhere.
enum class Reach : std::uint8_t { kCells, kSocket, kCellsOrUnknown, kAnywhere };

bool is_in_reach(const PciPool& pool, Reach reach, const Whereabouts& where) {
  if (reach == Reach::kAnywhere) return true;
  if (!pool.numa_node) return reach == Reach::kCellsOrUnknown;
  if (reach != Reach::kSocket) {
    return std::ranges::count(where.chosen, *pool.numa_node, &NumaCell::id) > 0;
  }
  const auto home = std::ranges::find(where.all, *pool.numa_node, &NumaCell::id);
  return home != where.all.end() &&
         std::ranges::count(where.all, std::optional<std::int64_t>(), &NumaCell::socket) == 0 &&
         std::ranges::count(where.chosen, home->socket, &NumaCell::socket) > 0;
}

// The reach to try next if too few devices are in this one. nullopt if the policy allows no more.
std::optional<Reach> wider(Reach reach, PciAffinity affinity) {
  if (reach == Reach::kCells && affinity != PciAffinity::kRequired) {
    return affinity == PciAffinity::kSocket ? Reach::kSocket : Reach::kCellsOrUnknown;
  }
  if (reach == Reach::kCellsOrUnknown && affinity == PciAffinity::kPreferred) {
    return Reach::kAnywhere;
  }
  return std::nullopt;
}

std::string name_of(const PciRequest& request) {
  if (!request.alias.empty()) return "alias " + request.alias;
  std::vector<std::string> tags;
  for (const Properties& spec : request.specs) {
    for (const auto& [key, value] : spec) tags.push_back(fmt::format("{}={}", key, value));
  }
  return "a port with " + join(tags, ", ");
}

std::string_view describe_reach(Reach reach) {
  if (reach == Reach::kAnywhere) return "";
  return reach == Reach::kSocket ? " on the server's sockets" : " in the server's cells";
}

bool take_devices(std::span<const PciPool> pools, std::vector<std::int64_t>& left,
                  const PciRequest& request, const Whereabouts& where, Remarks why) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < pools.size(); ++row) {
    const auto matches = [&](const Properties& spec) { return has_tags(pools[row], spec); };
    if (left[row] > 0 && std::ranges::any_of(request.specs, matches)) rows.push_back(row);
  }
  const auto free_in = [&](Reach reach) {
    std::int64_t free = 0;
    for (const std::size_t row : rows) {
      free += is_in_reach(pools[row], reach, where) ? left[row] : 0;
    }
    return free;
  };

  // As in Nova, the reach is settled while the kinds that are kept back still count.
  Reach reach = where.chosen.empty() ? Reach::kAnywhere : Reach::kCells;
  while (free_in(reach) < request.count) {
    const std::optional<Reach> next = wider(reach, request.affinity);
    if (!next) break;
    reach = *next;
  }
  const bool some_kept =
      std::erase_if(rows, [&](std::size_t row) { return is_kept_from(pools[row], request); }) > 0;
  std::erase_if(rows, [&](std::size_t row) { return !is_in_reach(pools[row], reach, where); });
  if (why) {
    why.add("{}: {} free{}, wanted {}{}", name_of(request), free_in(reach), describe_reach(reach),
            request.count, some_kept ? " (others must be asked for by their type)" : "");
  }
  if (rows.empty() || free_in(reach) < request.count) return false;

  if (reach == Reach::kAnywhere && !where.chosen.empty()) {
    std::ranges::stable_partition(rows, [&](std::size_t row) {
      return is_in_reach(pools[row], Reach::kCellsOrUnknown, where);
    });
  }
  std::int64_t wanted = request.count;
  for (const std::size_t row : rows) {
    const std::int64_t taken = std::min(wanted, left[row]);
    left[row] -= taken;
    wanted -= taken;
  }
  return true;
}

}  // namespace

std::optional<std::vector<std::int64_t>> devices_left(std::span<const PciPool> pools,
                                                      std::span<const PciRequest> requests,
                                                      const Whereabouts& where, Remarks why) {
  std::vector<std::int64_t> left(pools.size());
  std::ranges::transform(pools, left.begin(), &PciPool::count);
  for (const PciRequest& request : requests) {
    if (!take_devices(pools, left, request, where, why)) return std::nullopt;
  }
  return left;
}

}  // namespace berth::nova
