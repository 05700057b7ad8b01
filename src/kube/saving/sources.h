#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>

#include "kube/input/loader.h"

namespace berth::kube {

// The objects of the input as a snapshot would keep them. The books hold only what decides where
// pods go, and a saved result should lose nothing else.
class Sources final : public ObjectWitness {
 public:
  struct Entry {
    Symbol kind;
    // What the books file it under.
    Name key;
    std::string json;
    // No server has stored it.
    bool is_manifest = false;
    bool is_custom = false;
  };

  void see(const Kind& kind, const Name& key, Value object) override;
  void see(const CustomKind& kind, const Name& name, Value object) override;
  void forget() override { *this = {}; }

  // The last version of each, in the order in which they first came.
  const std::deque<Entry>& all() const { return entries_; }
  // Of a kind that is built in. Null if the input lacks it.
  const Entry* find(std::string_view kind, const Name& key) const;

 private:
  Entry& entry_for(std::string_view group, std::string_view kind, const Name& key);

  std::deque<Entry> entries_;
  // The group is empty for a kind that is built in.
  absl::flat_hash_map<std::tuple<Symbol, Symbol, Name>, std::size_t> positions_;
};

}  // namespace berth::kube
