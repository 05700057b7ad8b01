#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/writer.h"
#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/cloud/query.h"
#include "openstack/placement/cloud/tree_search.h"

namespace berth::placement {

// One constraint, applied to what those before it left.
struct Step {
  std::string constraint;
  std::size_t removed;
  std::size_t left;
};

// The provider that fails the fewest constraints, and among those is short of the least.
struct NearMiss {
  Uuid uuid;
  std::string name;
  std::vector<std::string> lacks;
  Resources free;
};

struct SlotExplanation {
  std::string suffix;
  Resources resources;
  std::vector<Step> steps;               // Over providers.
  std::optional<NearMiss> nearest_miss;  // Only if no provider is left.
};

// Why a query has no candidates or, if it has some, how the field was narrowed.
struct Explanation {
  std::vector<SlotExplanation> slots;
  std::vector<Step> trees;
  std::size_t viable_trees = 0;
  std::string message;
};

// It runs the search itself, with one more constraint each time. Throws SearchTooLarge.
Explanation explain(const Cloud& cloud, const Query& query, Budget budget = Budget());

void write_steps(Writer& out, std::string_view key, const std::vector<Step>& steps);
void write_explanation(Writer& out, const Explanation& explanation);

}  // namespace berth::placement
