#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/intern.h"
#include "kube/model/catalog.h"
#include "ledger/ids.h"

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

// Changes that remove obstacles between a pod and a node. One cure may be added to for one replica
// after another.
struct Cure {
  struct Step {
    // In words, as something to do.
    std::string text;
    double distance = 0;
    // What it sets, if a later step may set that again.
    std::string setting;
  };

  // The pod's spec before any step.
  Interned<PodSpec> stated;
  // These are as changed.
  Pod pod;
  std::map<HostId, Node> nodes;
  std::vector<Object> objects;

  std::vector<Step> steps;
  // Asks a rule that knows two ways for its second.
  bool is_alternative = false;

  void add(std::string text, double distance) { steps.push_back({std::move(text), distance}); }
  // In place of an earlier step with this setting.
  void set(std::string setting, std::string text, double distance) {
    std::erase_if(steps, [&](const Step& step) { return step.setting == setting; });
    steps.push_back({std::move(text), distance, std::move(setting)});
  }
  Node& edit(HostId host, const Node& node) { return nodes.try_emplace(host, node).first->second; }
  template <typename T, typename Edit>
  void edit(Interned<T> PodSpec::* part, Edit change) {
    pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.*part = edited(spec.*part, change); });
  }
};

}  // namespace berth::kube
