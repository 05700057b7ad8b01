#include "base/intern.h"

#include <absl/container/flat_hash_set.h>

#include <array>
#include <mutex>

#include "base/keeping.h"

namespace berth::interning {
namespace {

// It has the hash, so that growing the table reads no entry.
struct Slot {
  std::size_t hash;
  Entry* entry;
};

struct Hash {
  using is_transparent = void;
  std::size_t operator()(const auto& key) const { return key.hash; }
};

// An entry without references is being retired by another thread, and matches nothing.
struct Equal {
  using is_transparent = void;
  bool operator()(const Slot& a, const Slot& b) const { return a.entry == b.entry; }
  bool operator()(const Slot& slot, const Probe& probe) const {
    return slot.hash == probe.hash && slot.entry->references.load(std::memory_order_relaxed) != 0 &&
           probe.equals(*slot.entry, probe.value);
  }
};

struct alignas(64) Table {
  std::mutex mutex;
  absl::flat_hash_set<Slot, Hash, Equal> slots;
};

// There are many, so that two threads seldom want one. They are never destroyed: constants of other
// files hold references until the very end.
Table& table_for(std::size_t hash) {
  static auto* const tables = new std::array<Table, 64>;
  return (*tables)[(hash >> 58) % tables->size()];
}

std::atomic<int> keepers{0};

bool revive(Entry& entry) {
  std::uint32_t count = entry.references.load(std::memory_order_relaxed);
  while (count != 0) {
    if (!entry.references.compare_exchange_weak(count, count + 1)) continue;
    entry.note_references(count);
    return true;
  }
  return false;
}

}  // namespace

Keeping::Keeping() { ++keepers; }
Keeping::~Keeping() { --keepers; }

Entry* find_or_add(const Probe& probe) {
  // Entries that stay for good need no lock.
  thread_local std::array<Slot, 2048> kept{};
  Slot& recent = kept[probe.hash % kept.size()];
  if (recent.entry != nullptr && Equal()(recent, probe)) return recent.entry;

  Table& table = table_for(probe.hash);
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.slots.find(probe); found != table.slots.end()) {
    if (found->entry->is_kept.load(std::memory_order_relaxed)) return (recent = *found).entry;
    if (revive(*found->entry)) return found->entry;
  }
  Entry* entry = probe.make(probe.value);
  entry->hash = probe.hash;
  table.slots.insert({probe.hash, entry});
  if (keepers.load(std::memory_order_relaxed) != 0) {
    entry->is_kept.store(true, std::memory_order_relaxed);
    recent = {probe.hash, entry};
  }
  return entry;
}

void retire(Entry* entry) noexcept {
  {
    Table& table = table_for(entry->hash);
    const std::lock_guard lock(table.mutex);
    table.slots.erase(Slot{entry->hash, entry});
  }
  // Outside the lock: the value may hold the last reference to other entries.
  delete entry;
}

}  // namespace berth::interning
