#include "kube/analysis/known_labels.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"

namespace berth::kube {
namespace {

// "zone" of "topology.kubernetes.io/zone".
std::string_view without_prefix(std::string_view key) { return key.substr(key.rfind('/') + 1); }

void expect_a_match(std::span<const Labels* const> all, const Selector& selector,
                    std::string_view noun) {
  const auto matches = [&](const Labels* labels) { return selector.matches(*labels); };
  if (std::ranges::any_of(all, matches)) return;
  KnownLabels known;
  for (const Labels* labels : all) known.add(*labels);
  const Requirement* unmet = known.first_unmet(selector);
  throw InputError(fmt::format("-l: no {} has the labels {}{}", noun, selector.str(),
                               unmet != nullptr ? known.hint_for(*unmet) : ""));
}

}  // namespace

KnownLabels KnownLabels::of_nodes(const Cluster& cluster) {
  KnownLabels known;
  for (const HostId host : cluster.nodes()) known.add(cluster.node(host).labels);
  return known;
}

void KnownLabels::add(const Labels& labels) {
  for (const auto& [key, value] : labels) values_by_key_[key].insert(value);
}

const Requirement* KnownLabels::first_unmet(const Selector& selector) const {
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.accepts(nullptr)) continue;
    const auto found = values_by_key_.find(requirement.key);
    const auto is_accepted = [&](const Symbol& value) { return requirement.accepts(&value); };
    if (found == values_by_key_.end() || std::ranges::none_of(found->second, is_accepted)) {
      return &requirement;
    }
  }
  return nullptr;
}

// A slip of the keyboard, the same name under another prefix, or a longer or shorter name that has
// the very value.
std::optional<Symbol> KnownLabels::nearest_key(const Requirement& unmet) const {
  const Symbol& key = unmet.key;
  std::vector<std::string_view> keys;
  keys.reserve(values_by_key_.size());
  for (const auto& [known, values] : values_by_key_) keys.emplace_back(known.str());
  std::ranges::sort(keys);
  if (const auto nearest = nearest_word(key.str(), keys)) return Symbol(*nearest);
  const std::string_view name = without_prefix(key.str());
  const auto namesake = std::ranges::find(keys, name, without_prefix);
  if (namesake != keys.end()) return Symbol(*namesake);
  for (const std::string_view known : keys) {
    const std::string_view other = without_prefix(known);
    if (other.find(name) == std::string_view::npos && name.find(other) == std::string_view::npos) {
      continue;
    }
    const absl::flat_hash_set<Symbol>& values = values_by_key_.at(Symbol(known));
    const auto is_known = [&](const Symbol& value) { return values.contains(value); };
    if (std::ranges::any_of(unmet.values, is_known)) return Symbol(known);
  }
  return std::nullopt;
}

std::string KnownLabels::hint_for(const Requirement& unmet) const {
  const std::optional<Symbol> key = nearest_key(unmet);
  if (!key) return "";
  if (unmet.op == Operator::kExists) return fmt::format(" (did you mean {}?)", key->str());
  std::vector<std::string_view> values;
  for (const Symbol& value : values_by_key_.at(*key)) values.emplace_back(value.str());
  std::ranges::sort(values);
  if (unmet.op == Operator::kIn) {
    for (const Symbol& wanted : unmet.values) {
      if (const auto nearest = nearest_word(wanted.str(), values)) {
        return fmt::format(" (did you mean {}={}?)", key->str(), *nearest);
      }
    }
  }
  std::vector<std::string> labels;
  labels.reserve(values.size());
  for (const std::string_view value : values) {
    labels.push_back(fmt::format("{}={}", key->str(), value));
  }
  return fmt::format(" (there {} {})", labels.size() == 1 ? "is" : "are", list_some(labels, 3));
}

std::vector<HostId> select_nodes(const Cluster& cluster, const Selector& selector) {
  std::vector<HostId> hosts = cluster.nodes_by_name();
  if (selector.empty()) return hosts;
  std::vector<const Labels*> all;
  for (const HostId host : cluster.nodes()) all.push_back(&cluster.node(host).labels);
  expect_a_match(all, selector, "node");
  std::erase_if(hosts, [&](HostId host) { return !selector.matches(cluster.node(host).labels); });
  return hosts;
}

void expect_some_pod(const Cluster& cluster, const Selector& selector) {
  if (selector.empty()) return;
  std::vector<const Labels*> all;
  cluster.pods().for_each([&](PodId, const Pod& pod) { all.push_back(&*pod.labels); });
  for (const auto& [key, workload] : cluster.catalog().all<Workload>()) {
    all.push_back(&*workload.pod.labels);
  }
  expect_a_match(all, selector, "pod");
}

}  // namespace berth::kube
