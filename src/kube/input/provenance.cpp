#include "kube/input/provenance.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {

void Provenance::take_pod(PodId id, const Pod& pod) {
  if (first_pod_ == 0) return;
  if (index(id) < first_pod_) repeated_pods_.push_back(id);
  if (pod.holds_room()) namespaces_.insert(pod.ns);
}

// A dump that repeats most nodes, and has running pods of a namespace, would have all of them.
std::int64_t Provenance::count_vanished(const Inventory& inventory) {
  const std::span nodes = std::span(inventory.nodes).subspan(file_start_);
  if (nodes.empty() || namespaces_.empty()) return 0;
  for (; nodes_filed_ < file_start_; ++nodes_filed_) {
    earlier_nodes_.insert(inventory.nodes[nodes_filed_].name);
  }
  const std::int64_t repeated = std::ranges::count_if(
      nodes, [&](const Node& node) { return earlier_nodes_.contains(node.name); });
  if (2 * repeated <= std::ssize(earlier_nodes_)) return 0;
  std::ranges::sort(repeated_pods_);
  std::int64_t vanished = 0;
  inventory.pods.for_each([&](PodId id, const Pod& pod) {
    if (index(id) < first_pod_ && pod.holds_room() && namespaces_.contains(pod.ns) &&
        !std::ranges::binary_search(repeated_pods_, id)) {
      ++vanished;
    }
  });
  return vanished;
}

std::optional<Unchecked> Provenance::end_file(const std::string& name, const Inventory& inventory) {
  const std::int64_t vanished = has_said_ ? 0 : count_vanished(inventory);
  file_start_ = inventory.nodes.size();
  first_pod_ = inventory.pods.id_limit();
  repeated_pods_.clear();
  namespaces_.clear();
  if (vanished == 0) return std::nullopt;
  has_said_ = true;
  return Unchecked{
      Unchecked::Kind::kTwoMoments, "",
      fmt::format("the input seems to show one cluster at two moments: {} has the same nodes as an "
                  "earlier file, but lacks {} of that file. The books count the pods of both, so "
                  "nodes may look overcommitted. Give one, or compare them with `berth diff`",
                  name, counted(vanished, "running pod"))};
}

void Provenance::end_source() {
  const auto& [first, end] = largest_source_;
  if (are_real_.size() - source_start_ > end - first) {
    largest_source_ = {source_start_, are_real_.size()};
  }
  source_start_ = are_real_.size();
}

std::vector<Symbol> Provenance::sketched_nodes(const Inventory& inventory) const {
  const bool any_is_real = std::ranges::find(are_real_, true) != are_real_.end();
  const auto& [first, end] = largest_source_;
  std::vector<Symbol> names;
  for (std::size_t i = 0; i < are_real_.size(); ++i) {
    if (!are_real_[i] && (any_is_real || i < first || i >= end)) {
      names.push_back(inventory.nodes[i].name);
    }
  }
  return names;
}

}  // namespace berth::kube
