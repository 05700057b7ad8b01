#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/intern.h"
#include "kube/model/pod.h"

namespace berth::kube {

// How far a step goes, for ranking. Waiting is 0, and asking for nothing at all would be 1.
namespace distance {
inline constexpr double kTrifling = 0.1;
inline constexpr double kSlight = 0.15;
inline constexpr double kRoutine = 0.25;
inline constexpr double kModest = 0.3;
inline constexpr double kModerate = 0.35;
inline constexpr double kNotable = 0.4;
inline constexpr double kConsiderable = 0.45;
inline constexpr double kSerious = 0.5;
inline constexpr double kDisruptive = 0.6;
inline constexpr double kUnwise = 0.9;
}  // namespace distance

// Changes to a pod, and to one node, that remove obstacles between the two.
struct Cure {
  // As changed.
  Pod pod;
  std::optional<Node> node;
  // Each in words, as something to do.
  std::vector<std::string> steps;
  double distance = 0;
  // Asks a rule that knows two ways for its second.
  bool is_alternative = false;

  void add(std::string step, double further) {
    steps.push_back(std::move(step));
    distance += further;
  }
  template <typename T, typename Edit>
  void edit(Interned<T> PodSpec::* part, Edit change) {
    pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.*part = edited(spec.*part, change); });
  }
};

}  // namespace berth::kube
