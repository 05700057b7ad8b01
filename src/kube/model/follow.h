#pragma once

#include <string>
#include <vector>

#include "kube/model/pod.h"

namespace berth::kube {

// Something of a pod that its release passes over.
struct Omission {
  // As in "has pod-level resources, which ...".
  std::string clause;
  // Its node may have less room than the books show.
  bool hides_room = false;
};

// The release is known only once all input has been read, so a decoder keeps what any release would
// count. These then leave what one release counts, and may be called twice.
std::vector<Omission> follow(const Features& features, Pod& pod);
// Of a template. One that `is_stored` has a uid.
std::vector<Omission> follow(const Features& features, Interned<PodSpec>& spec, bool is_stored);

}  // namespace berth::kube
