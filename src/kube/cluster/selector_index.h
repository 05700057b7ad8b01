#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>
#include <vector>

#include "kube/model/labels.h"

namespace berth::kube {

// Finds the objects whose selectors may match a pod, without trying all those of its namespace.
//
// Each is filed under the values of one requirement, of which a pod must then have one. Many
// selectors share a label, such as that of their Helm chart, so the least crowded is taken.
template <typename T>
class SelectorIndex {
 public:
  bool empty() const { return by_label_.empty(); }

  // The object must outlive the index.
  void add(const Symbol& ns, const Selector& selector, const T& object) {
    const Requirement* anchor = nullptr;
    std::size_t fewest = 0;
    for (const Requirement& requirement : selector.requirements) {
      if (requirement.op != Operator::kIn) continue;
      std::size_t crowd = 0;
      for (const Symbol& value : requirement.values) {
        crowd += by_label_[{ns, requirement.key, value}].size();
      }
      if (anchor != nullptr && crowd >= fewest) continue;
      anchor = &requirement;
      fewest = crowd;
    }
    if (anchor == nullptr || anchor->key.empty()) {
      return by_label_[{ns, {}, {}}].push_back(&object);
    }
    for (const Symbol& value : anchor->values) {
      std::vector<const T*>& filed = by_label_[{ns, anchor->key, value}];
      if (filed.empty() || filed.back() != &object) filed.push_back(&object);
    }
  }

  // Calls visit(object) once for each whose selector matches, and for some others.
  template <typename Visit>
  void for_each_candidate(const Symbol& ns, const Labels& labels, Visit visit) const {
    const auto visit_all = [&](const Symbol& key, const Symbol& value) {
      const auto filed = by_label_.find(std::tuple(ns, key, value));
      if (filed == by_label_.end()) return;
      for (const T* object : filed->second) visit(*object);
    };
    visit_all({}, {});
    for (const auto& [key, value] : labels) {
      if (!key.empty()) visit_all(key, value);
    }
  }

 private:
  // By namespace, key and value. The key is empty for a selector that lists no values to have.
  absl::flat_hash_map<std::tuple<Symbol, Symbol, Symbol>, std::vector<const T*>> by_label_;
};

}  // namespace berth::kube
