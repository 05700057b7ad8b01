#include "openstack/nova/hardware/cell_fit.h"

#include <algorithm>

namespace berth::nova {
namespace {

bool allows_pool(PageSize wanted, const PagePool& pool, const NumaCell& cell) {
  const bool is_smallest = &pool == &cell.pages.front();
  switch (wanted) {
    case PageSize::kUnstated:
    case PageSize::kSmall: return is_smallest;
    case PageSize::kLarge: return !is_smallest;
    case PageSize::kAny: return true;
  }
  return wanted == PageSize{pool.size_kb};
}

// Memory on pages of a stated size is never overcommitted. The largest pages that will do are used.
bool fits_pages(GuestCell& guest, const NumaCell& cell, bool overcommits, Remarks why) {
  const std::int64_t wanted_kb = guest.memory_mb * kKbPerMb;
  why.fail("it has no pages of the size that is asked for");
  for (auto pool = cell.pages.rbegin(); pool != cell.pages.rend(); ++pool) {
    if (!allows_pool(guest.page_size, *pool, cell)) continue;
    const std::int64_t pages = overcommits ? pool->total : pool->free;
    if (wanted_kb % pool->size_kb != 0) {
      why.fail("{} MB is not a whole number of {} KiB pages", guest.memory_mb, pool->size_kb);
    } else if (wanted_kb / pool->size_kb > pages) {
      why.fail("{} pages of {} KiB{}, wanted {}", pages, pool->size_kb, overcommits ? "" : " free",
               wanted_kb / pool->size_kb);
    } else {
      if (guest.page_size != PageSize::kUnstated) guest.page_size = PageSize{pool->size_kb};
      return true;
    }
  }
  return false;
}

bool fits_memory(GuestCell& guest, const NumaCell& cell, std::int64_t release, Remarks why) {
  // From Nova 30, a pinned server's memory is counted in free pages, if the cell lists any.
  const bool counts_pages = release >= 30;
  const bool states_size = guest.page_size != PageSize::kUnstated;
  if (states_size || !cell.pages.empty()) {
    const bool overcommits = !states_size && !(guest.is_pinned() && counts_pages);
    if (!fits_pages(guest, cell, overcommits, why)) return false;
    if (counts_pages) return true;
  } else if (guest.memory_mb > cell.memory_mb) {
    return why.fail("{} MB in all, wanted {}", cell.memory_mb, guest.memory_mb);
  }
  return !guest.is_pinned() || guest.memory_mb <= cell.memory_mb_free() ||
         why.fail("{} MB free, wanted {}", cell.memory_mb_free(), guest.memory_mb);
}

std::int64_t cores_with_free(const NumaCell& cell, std::int64_t threads) {
  return std::ranges::count_if(cell.cores, [=](const Core& core) { return core.free >= threads; });
}

// The most threads of one core that the guest can have on each of the cores that it uses. 0 if no
// one number gives it enough.
std::int64_t even_share(const GuestCell& guest, const NumaCell& cell) {
  for (std::int64_t threads = cell.threads_per_core(); threads > 0; --threads) {
    const std::int64_t cores = cores_with_free(cell, threads);
    if (cores > 0 && cores * threads >= guest.dedicated_cpus) return threads;
  }
  return 0;
}

bool fits_whole_cores(const GuestCell& guest, const NumaCell& cell, Remarks why) {
  const std::int64_t threads = cell.threads_per_core();
  if (threads > 1 && !cell.has_one_cpu_set) {
    return why.fail("its cores have {} threads, which the thread policy isolate rules out",
                    threads);
  }
  const std::int64_t whole = cores_with_free(cell, threads);
  if (whole < guest.dedicated_cpus) {
    return why.fail("{} whole cores free, wanted {}", whole, guest.dedicated_cpus);
  }
  return cores_with_free(cell, 1) >= guest.cpus_to_pin() ||
         why.fail("no core is left for the emulator's threads");
}

bool fits_pinning(const GuestCell& guest, const NumaCell& cell, std::int64_t release, Remarks why) {
  if (guest.cpus_to_pin() > cell.dedicated_cpus_free) {
    return why.fail("{} of {} dedicated CPUs free, wanted {}{}", cell.dedicated_cpus_free,
                    cell.dedicated_cpus, guest.cpus_to_pin(),
                    guest.isolates_emulator ? " with the emulator's" : "");
  }
  const bool isolates = guest.thread_policy == ThreadPolicy::kIsolate;
  if (guest.dedicated_cpus == 0 && (release < 28 || isolates || guest.isolates_emulator)) {
    return why.fail("Nova {} cannot place this mixed cell, which has no dedicated CPU", release);
  }
  if (isolates) return fits_whole_cores(guest, cell, why);
  if (guest.thread_policy == ThreadPolicy::kRequire && even_share(guest, cell) < 2) {
    return why.fail("{} cores with sibling threads free, too few for {} CPUs",
                    cores_with_free(cell, 2), guest.dedicated_cpus);
  }
  std::int64_t on_cores = 0;
  for (const Core& core : cell.cores) on_cores += core.free;
  return on_cores >= guest.cpus_to_pin() ||
         why.fail("{} CPUs free among its siblings, wanted {}", on_cores, guest.cpus_to_pin());
}

bool is_within(std::string_view what, std::int64_t used, std::int64_t wanted, std::int64_t total,
               double ratio, Remarks why) {
  return static_cast<double>(used + wanted) <= static_cast<double>(total) * ratio ||
         why.fail("{} of {} x {} {} in use, wanted {}", used, total, ratio, what, wanted);
}

bool fits_sharing(const GuestCell& guest, const NumaCell& cell, const CellRules& rules,
                  Remarks why) {
  // A server may be overcommitted against others, but not against itself.
  if (guest.shared_cpus > cell.shared_cpus) {
    return why.fail("{} shared CPUs, wanted {}", cell.shared_cpus, guest.shared_cpus);
  }
  return !rules.limits || (is_within("shared CPUs", cell.shared_cpus_used, guest.shared_cpus,
                                     cell.shared_cpus, rules.limits->cpu_allocation_ratio, why) &&
                           is_within("MB", cell.memory_mb_used, guest.memory_mb, cell.memory_mb,
                                     rules.limits->ram_allocation_ratio, why));
}

// Pins so many CPUs on the first cores that have `least_free`, and at most `most` on each.
void pin(NumaCell& cell, std::int64_t cpus, std::int64_t least_free, std::int64_t most,
         bool whole_cores) {
  for (Core& core : cell.cores) {
    if (cpus == 0 || core.free < least_free) continue;
    const std::int64_t used = std::min({cpus, most, core.free});
    const std::int64_t taken = whole_cores ? core.free : used;
    core.free -= taken;
    cell.dedicated_cpus_free -= taken;
    cpus -= used;
  }
}

}  // namespace

bool fits_cell(GuestCell& guest, const NumaCell& cell, const CellRules& rules, Remarks why) {
  return fits_memory(guest, cell, rules.release, why) &&
         (!guest.is_pinned() || fits_pinning(guest, cell, rules.release, why)) &&
         (guest.cpu_policy == CpuPolicy::kDedicated || fits_sharing(guest, cell, rules, why));
}

void occupy_cell(NumaCell& cell, const GuestCell& guest) {
  cell.memory_mb_used += guest.memory_mb;
  cell.shared_cpus_used += guest.shared_cpus;
  for (PagePool& pool : cell.pages) {
    if (!allows_pool(guest.page_size, pool, cell)) continue;
    pool.free -= guest.memory_mb * kKbPerMb / pool.size_kb;
  }
  if (!guest.is_pinned()) return;
  const bool isolates = guest.thread_policy == ThreadPolicy::kIsolate;
  const std::int64_t threads = cell.threads_per_core();
  if (isolates) {
    pin(cell, guest.dedicated_cpus, threads, 1, true);
  } else if (const std::int64_t share = even_share(guest, cell); share > 0) {
    pin(cell, guest.dedicated_cpus, share, share, false);
  } else {
    pin(cell, guest.dedicated_cpus, 1, threads, false);
  }
  if (guest.isolates_emulator) pin(cell, 1, 1, 1, isolates);
}

}  // namespace berth::nova
