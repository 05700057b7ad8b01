#pragma once

#include <string>
#include <vector>

#include "kube/model/pod.h"

namespace berth::kube {

// The release is known only once all input has been read, so a decoder keeps what any release would
// count. These then leave what one release counts, and may be called twice. They return a clause
// for each thing that the release passes over, such as "has pod-level resources, which ...".
std::vector<std::string> follow(const Features& features, Pod& pod);
// Of a template. One that `is_stored` has a uid.
std::vector<std::string> follow(const Features& features, Interned<PodSpec>& spec, bool is_stored);

}  // namespace berth::kube
