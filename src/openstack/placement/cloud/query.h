#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "http/url.h"
#include "openstack/placement/cloud/records.h"

namespace berth::placement {

// Traits or aggregates: one from each of the required sets, and none of the forbidden.
template <typename Key>
struct Condition {
  std::vector<std::set<Key>> required;
  std::set<Key> forbidden;
};

// A suffixed group is met by one provider. The unsuffixed one may take each class from another.
struct Group {
  std::string suffix;
  Resources resources;
  Condition<Symbol> traits;
  Condition<Uuid> aggregates;
  std::optional<Uuid> in_tree;
};

// A request for allocation candidates.
struct Query {
  std::vector<Group> groups;
  // No two suffixed groups share a provider.
  bool isolate = false;
  Condition<Symbol> root_traits;
  // Sets of suffixes. In each, one group's provider is at or above those of all the others.
  std::vector<std::set<std::string>> same_subtree;
  // Whether a candidate may draw on several providers of one tree.
  bool nested = true;
  std::optional<std::size_t> limit;
};

// As a query string of the newest version has it.
std::vector<http::Parameter> to_parameters(const Query& query);
// The same, for a person to read.
std::string describe(const Query& query);

// "DISK_GB:20,VCPU:2".
std::string describe(const Resources& resources);
// "A", or "in:A,B".
std::string describe_any(const std::set<Symbol>& traits);
std::string describe_any(const std::set<Uuid>& aggregates);

}  // namespace berth::placement
