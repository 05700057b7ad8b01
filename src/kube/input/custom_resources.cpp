#include "kube/input/custom_resources.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "base/text.h"
#include "kube/input/recognition.h"

namespace berth::kube {

struct CustomResources::State {
  Symbol default_namespace;
  std::map<std::string, std::set<std::string>> names_by_kind;
};

CustomResources::CustomResources(Symbol default_namespace)
    : state_(std::make_unique<State>(State{std::move(default_namespace)})) {}
CustomResources::CustomResources(CustomResources&&) noexcept = default;
CustomResources::~CustomResources() = default;

void CustomResources::take(Value object) {
  if (!may_make_pods(object)) return;
  state_->names_by_kind[std::string(object["kind"].string())].emplace(
      object["metadata"]["name"].string());
}

std::vector<Workload> CustomResources::workloads(const Catalog&, bool) { return {}; }

std::vector<Unchecked> CustomResources::finish(Inventory&) {
  std::vector<Unchecked> gaps;
  for (const auto& [kind, names] : state_->names_by_kind) {
    gaps.push_back(
        {Unchecked::Kind::kCustomResource, "",
         fmt::format("{} {}: a custom resource. berth cannot tell what pods its operator would add",
                     kind, list_some(std::vector(names.begin(), names.end()), 3))});
  }
  return gaps;
}

}  // namespace berth::kube
