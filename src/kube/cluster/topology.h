#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/symbol.h"
#include "ledger/host_groups.h"

namespace berth::kube {

// Nodes grouped by something that they share: a label's value, a set of taints.
template <typename Key>
class Grouping : public HostGroups {
 public:
  using HostGroups::HostGroups;

  GroupId find(const Key& key) const {
    const auto found = groups_by_key_.find(key);
    return found != groups_by_key_.end() ? found->second : GroupId::kNone;
  }
  const Key& key_of(GroupId group) const { return keys_[index(group)]; }

  // A null key takes the host out of its group.
  void file(HostId host, const Key* key) {
    if (key == nullptr) return assign(host, GroupId::kNone);
    const auto [place, added] = groups_by_key_.try_emplace(*key);
    if (added) {
      place->second = add_group();
      keys_.push_back(*key);
    }
    assign(host, place->second);
  }

  // Calls visit(group, key) for each group that has members.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const auto group = static_cast<GroupId>(i);
      if (!members(group).empty()) visit(group, keys_[i]);
    }
  }

 private:
  absl::flat_hash_map<Key, GroupId> groups_by_key_;
  std::vector<Key> keys_;
};

// The domains of one label key, such as the zones.
using Topology = Grouping<Symbol>;

}  // namespace berth::kube
