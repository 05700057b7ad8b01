#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// The labels that some objects have, by which to tell what a selector was meant to say.
class KnownLabels {
 public:
  static KnownLabels of_nodes(const Cluster& cluster);

  void add(const Labels& labels);

  // The first requirement that asks for a label which none of the objects has. Null if none does.
  const Requirement* first_unmet(const Selector& selector) const;
  // What comes nearest to it, to end a sentence with: " (did you mean disk=ssd?)" or " (there is
  // disk=hdd)". Empty if nothing does.
  std::string hint_for(const Requirement& unmet) const;

 private:
  std::optional<Symbol> nearest_key(const Requirement& unmet) const;

  absl::flat_hash_map<Symbol, absl::flat_hash_set<Symbol>> values_by_key_;
};

// These throw InputError, with the likely word, if the selector of -l matches nothing. A workload's
// template counts as a pod. The nodes come in order of name.
std::vector<HostId> select_nodes(const Cluster& cluster, const Selector& selector);
void expect_some_pod(const Cluster& cluster, const Selector& selector);

}  // namespace berth::kube
