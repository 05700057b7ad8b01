#include "openstack/nova/hardware/numa_fit.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "openstack/nova/hardware/cell_fit.h"
#include "openstack/nova/hardware/pci.h"

namespace berth::nova {
namespace {

// More than there are for eight cells.
constexpr int kMostArrangements = 50'000;

// Cells with devices come first for a server that wants some, and last for one that does not. Then
// the emptiest come first, or the fullest if the operator packs.
std::vector<const NumaCell*> by_preference(const Host& host, const Request& request, bool packs) {
  std::vector<const NumaCell*> cells;
  cells.reserve(host.numa_cells.size());
  for (const NumaCell& cell : host.numa_cells) cells.push_back(&cell);
  if (cells.size() == request.numa_cells.size()) return cells;
  const bool pinned = request.numa_cells.front().is_pinned();
  const std::int64_t sign = packs ? 1 : -1;
  std::ranges::sort(cells, {}, [&](const NumaCell* cell) {
    std::int64_t devices = 0;
    for (const PciPool& pool : host.pci_pools) {
      devices += pool.numa_node == cell->id ? pool.count : 0;
    }
    const std::int64_t cpu_room = pinned ? cell->dedicated_cpus_free : -cell->shared_cpus_used;
    return std::tuple(request.pci_requests.empty() ? devices : -devices, sign * cpu_room,
                      sign * cell->memory_mb_free(), cell);
  });
  return cells;
}

// A network that is wired to none of the host's cells is as near to one as to another.
bool reaches_networks(const Networks& wanted, const Whereabouts& where, Remarks why) {
  const auto is_near = [&](auto is_wired) {
    return std::ranges::none_of(where.all, is_wired) ||
           std::ranges::any_of(where.chosen, [&](const NumaCell* cell) { return is_wired(*cell); });
  };
  for (const std::string& name : wanted.physnets) {
    if (!is_near([&](const NumaCell& cell) { return cell.networks.physnets.contains(name); })) {
      return why.fail("the physical network {} is wired to another cell", name);
    }
  }
  return !wanted.tunneled || is_near([](const NumaCell& cell) { return cell.networks.tunneled; }) ||
         why.fail("the tunnel endpoint is wired to another cell");
}

std::string cell_names(std::span<const NumaCell* const> cells) {
  std::vector<std::string> ids;
  for (const NumaCell* cell : cells) ids.push_back(std::to_string(cell->id));
  return fmt::format("{} {}", ids.size() == 1 ? "cell" : "cells", join(ids, ", "));
}

// Walks through the arrangements of the server's cells on the host's.
//
// nova-compute repeats this search when it claims, so its one oddity is kept: it remembers each
// trial under the guest cell's id, and a guest cell that fits takes the id of the host's. Two of a
// server's cells can so come to share an answer that is true of only one.
class CellSearch {
 public:
  CellSearch(const Host& host, const Request& request, const Config& config,
             const std::optional<NumaLimits>& limits, bool explains)
      : host_(host),
        request_(request),
        rules_{limits, config.release},
        explains_(explains),
        cells_(by_preference(host, request, config.packing_host_numa_cells_allocation_strategy)),
        order_(cells_.size()),
        fit_{request.numa_cells, std::vector<const NumaCell*>(request.numa_cells.size())} {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::optional<NumaFit> run(Remarks why) && {
    const std::size_t wanted = fit_.guests.size();
    for (int tried = 0; tried < kMostArrangements; ++tried) {
      has_learnt_ = false;
      std::size_t placed = 0;
      while (placed < wanted && place(placed)) ++placed;
      if (placed == wanted && is_near_enough()) {
        return is_sound(why) ? std::optional(std::move(fit_)) : std::nullopt;
      }
      // If this try has learnt nothing, all arrangements with the same start fail in the same way.
      if (!advance(has_learnt_ ? wanted : std::min(placed + 1, wanted))) {
        if (why) why.fail("{}", join(obstacles_, "; "));
        return std::nullopt;
      }
    }
    why.fail("none of the first {} arrangements of its cells fits, and berth tries no more",
             kMostArrangements);
    return std::nullopt;
  }

 private:
  struct Trial {
    const NumaCell* cell;
    std::int64_t guest_id;
    bool fits;
  };

  // Moves to the next arrangement that differs within the first `places`. False after the last.
  bool advance(std::size_t places) {
    std::sort(order_.begin() + static_cast<std::ptrdiff_t>(places), order_.end(), std::greater());
    return std::ranges::next_permutation(order_).found;
  }

  bool place(std::size_t position) {
    GuestCell& guest = fit_.guests[position];
    const NumaCell* const cell = fit_.cells[position] = cells_[order_[position]];
    auto trial = std::ranges::find_if(
        trials_, [&](const Trial& one) { return one.cell == cell && one.guest_id == guest.id; });
    if (trial == trials_.end()) {
      const bool fits = check({&fit_.cells[position], 1},
                              [&](Remarks why) { return fits_cell(guest, *cell, rules_, why); });
      trial = trials_.insert(trial, {cell, guest.id, fits});
      has_learnt_ = true;
    }
    if (trial->fits && guest.id != cell->id) {
      guest.id = cell->id;
      has_learnt_ = true;
    }
    return trial->fits;
  }

  bool is_near_enough() {
    const Whereabouts where{host_.numa_cells, fit_.cells};
    return check(fit_.cells, [&](Remarks why) {
      return (request_.pci_requests.empty() ||
              devices_left(host_.pci_pools, request_.pci_requests, where, why)) &&
             (!request_.networks || reaches_networks(*request_.networks, where, why));
    });
  }

  // Where a shared answer was wrong, Nova would overbook the cell.
  bool is_sound(Remarks why) {
    for (std::size_t at = 0; at < fit_.guests.size(); ++at) {
      std::string obstacle;
      if (fits_cell(fit_.guests[at], *fit_.cells[at], rules_, why ? Remarks(obstacle) : why)) {
        continue;
      }
      return why.fail("Nova would overbook cell {}: {}", fit_.cells[at]->id, obstacle);
    }
    if (why) why.add("fits in {}", cell_names(fit_.cells));
    return true;
  }

  // Runs the test, and keeps its first few different reasons.
  template <typename Test>
  bool check(std::span<const NumaCell* const> cells, Test test) {
    constexpr std::size_t kMostObstacles = 8;
    if (!explains_ || obstacles_.size() == kMostObstacles) return test(Remarks());
    std::string obstacle;
    if (test(Remarks(obstacle))) return true;
    obstacle = fmt::format("{}: {}", cell_names(cells), obstacle);
    if (std::ranges::count(obstacles_, obstacle) == 0) obstacles_.push_back(std::move(obstacle));
    return false;
  }

  const Host& host_;
  const Request& request_;
  const CellRules rules_;
  const bool explains_;
  const std::vector<const NumaCell*> cells_;
  std::vector<std::size_t> order_;  // Positions in `cells_`. The first go to the guests.
  NumaFit fit_;
  std::vector<Trial> trials_;
  bool has_learnt_ = false;
  std::vector<std::string> obstacles_;
};

}  // namespace

std::optional<NumaFit> fit_numa(const Host& host, const Request& request, const Config& config,
                                const std::optional<NumaLimits>& limits, Remarks why) {
  if (host.numa_cells.size() >= request.numa_cells.size()) {
    return CellSearch(host, request, config, limits, static_cast<bool>(why)).run(why);
  }
  if (host.numa_cells.empty()) {
    why.fail("it reports no NUMA topology");
  } else if (why) {
    why.fail("{}, wanted {}", counted(std::ssize(host.numa_cells), "NUMA cell"),
             request.numa_cells.size());
  }
  return std::nullopt;
}

}  // namespace berth::nova
