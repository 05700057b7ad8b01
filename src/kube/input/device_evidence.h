#pragma once

#include <map>

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// What the input shows of a cluster's devices: which feature gates are on, and whether all that
// takes devices is there.
class DeviceEvidence {
 public:
  // Of any kind.
  void take(const Object& object, bool is_stored);

  // An API server keeps a field only while its gate is on. A gate that the user has set stays as it
  // is.
  void add_gates(FeatureChoice& choice) const;
  // For Inventory::device_gap.
  Symbol find_gap(const Inventory& inventory) const;
  // The fields that the release ignores, and what berth cannot count.
  std::vector<Unchecked> doubts(const Inventory& inventory) const;

 private:
  struct Gate {
    std::string_view name;
    bool Features::* feature;
    std::string_view field;
  };
  struct Sighting {
    const Gate* gate;
    // The first object that has the field.
    std::string object;
    bool is_stored = false;
  };

  void note(const Gate& gate, std::string_view kind, const Name& name, bool is_stored);

  std::map<std::string_view, Sighting> sightings_;
  bool any_stored_ = false;
};

}  // namespace berth::kube
