#include "base/intern.h"

#include <absl/container/flat_hash_set.h>

#include <mutex>

namespace berth::interning {
namespace {

struct Hash {
  using is_transparent = void;
  std::size_t operator()(const Entry* entry) const { return entry->hash; }
  std::size_t operator()(const Probe& probe) const { return probe.hash; }
};

// An entry without references is being retired by another thread, and matches nothing.
struct Equal {
  using is_transparent = void;
  bool operator()(const Entry* a, const Entry* b) const { return a == b; }
  bool operator()(const Entry* entry, const Probe& probe) const {
    return entry->hash == probe.hash && entry->references.load(std::memory_order_relaxed) != 0 &&
           probe.equals(*entry, probe.value);
  }
};

struct Table {
  std::mutex mutex;
  absl::flat_hash_set<Entry*, Hash, Equal> entries;
};

// Never destroyed: constants of other files hold references until the very end.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

bool add_reference(Entry& entry) {
  std::uint32_t count = entry.references.load(std::memory_order_relaxed);
  while (count != 0) {
    if (entry.references.compare_exchange_weak(count, count + 1)) return true;
  }
  return false;
}

}  // namespace

Entry* find_or_add(const Probe& probe) {
  Table& shared = table();
  const std::lock_guard lock(shared.mutex);
  const auto found = shared.entries.find(probe);
  if (found != shared.entries.end() && add_reference(**found)) return *found;
  Entry* entry = probe.make(probe.value);
  entry->hash = probe.hash;
  shared.entries.insert(entry);
  return entry;
}

void retire(Entry* entry) noexcept {
  {
    Table& shared = table();
    const std::lock_guard lock(shared.mutex);
    shared.entries.erase(entry);
  }
  // Outside the lock: the value may hold the last reference to other entries.
  delete entry;
}

}  // namespace berth::interning
