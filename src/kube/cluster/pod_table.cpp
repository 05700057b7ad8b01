#include "kube/cluster/pod_table.h"

#include <absl/container/flat_hash_set.h>

#include "base/text_hash.h"

namespace berth::kube {
namespace {

// An entry keeps its hash, so that growing the set reads no pod.
struct Entry {
  std::uint32_t hash;
  PodId id;
};

struct Sought {
  Sought(const PodTable& pods, const Symbol& in, std::string_view named)
      : table(pods),
        ns(in),
        name(named),
        hash(static_cast<std::uint32_t>(absl::HashOf(in, TextHash()(named)))) {}

  const PodTable& table;
  const Symbol& ns;
  std::string_view name;
  std::uint32_t hash;
};

struct Hash {
  using is_transparent = void;
  std::size_t operator()(const auto& key) const { return key.hash; }
};

struct Equal {
  using is_transparent = void;
  bool operator()(Entry a, Entry b) const { return a.id == b.id; }
  bool operator()(Entry entry, const Sought& sought) const {
    if (entry.hash != sought.hash) return false;
    const Pod& pod = sought.table[entry.id];
    return pod.ns == sought.ns && pod.name == sought.name;
  }
};

}  // namespace

struct PodTable::Names : absl::flat_hash_set<Entry, Hash, Equal> {};

PodTable::PodTable() : names_(std::make_unique<Names>()) {}
PodTable::PodTable(const PodTable& other)
    : pages_(other.pages_),
      end_(other.end_),
      free_(other.free_),
      names_(std::make_unique<Names>(*other.names_)) {}
PodTable::PodTable(PodTable&&) noexcept = default;
PodTable& PodTable::operator=(PodTable&&) noexcept = default;
PodTable::~PodTable() = default;

std::optional<PodId> PodTable::find(const Symbol& ns, std::string_view name) const {
  const auto found = names_->find(Sought(*this, ns, name));
  return found != names_->end() ? std::optional(found->id) : std::nullopt;
}

PodId PodTable::put(Pod pod) {
  const Sought sought(*this, pod.ns, pod.name);
  const PodId id =
      names_
          ->lazy_emplace(
              sought, [&](const auto& construct) { construct(Entry{sought.hash, take_free_id()}); })
          ->id;
  edit(id) = std::move(pod);
  return id;
}

void PodTable::remove(PodId id) {
  names_->erase(Sought(*this, (*this)[id].ns, (*this)[id].name));
  free_.push_back(id);
  edit(id) = Pod();
}

PodId PodTable::take_free_id() {
  if (free_.empty()) {
    if (end_ % kPage == 0) pages_.emplace_back(kPage);
    return static_cast<PodId>(end_++);
  }
  const PodId id = free_.back();
  free_.pop_back();
  return id;
}

}  // namespace berth::kube
