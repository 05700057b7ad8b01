#include "openstack/placement/api/candidate_json.h"
#include "openstack/placement/api/handlers.h"
#include "openstack/placement/api/parameters.h"
#include "openstack/placement/api/settings.h"
#include "openstack/placement/cloud/explanation.h"

namespace berth::placement {
namespace {

std::optional<std::string> unknown_name_fault(const Cloud& cloud, const Group& group) {
  if (const auto fault = unknown_class_fault(cloud, group.resources)) {
    return "Invalid resource class in resources parameter: " + *fault;
  }
  return unknown_trait_fault(cloud, group.traits);
}

// Placement takes the groups in order and stops at the first that nothing meets. A misspelt name
// after that point gets an empty answer instead of 400.
bool stops_before(const Cloud& cloud, const Query& query, const Group& faulty, Budget& budget) {
  const Condition<Symbol>& roots = query.root_traits;
  if ((!roots.required.empty() || !roots.forbidden.empty()) &&
      roots_meeting(cloud, roots).empty()) {
    return true;
  }
  for (const Group* earlier = query.groups.data(); earlier != &faulty; ++earlier) {
    if (viable_trees(cloud, {.groups = {*earlier}, .root_traits = roots}, budget).empty()) {
      return true;
    }
  }
  return !unknown_class_fault(cloud, faulty.resources) && !faulty.aggregates.required.empty() &&
         having_required(cloud, faulty.aggregates).empty();
}

void check_root_traits(const Cloud& cloud, const Query& query) {
  if (const auto fault = unknown_trait_fault(cloud, query.root_traits)) throw Refusal(400, *fault);
}

}  // namespace

http::Response list_candidates(Call& call, const Cloud& cloud) {
  const Query query = decode_query(call);
  Budget budget(call.pause);
  check_root_traits(cloud, query);
  for (const Group& group : query.groups) {
    const std::optional<std::string> fault = unknown_name_fault(cloud, group);
    if (!fault) continue;
    if (stops_before(cloud, query, group, budget)) break;
    throw Refusal(400, *fault);
  }
  const Candidates candidates(cloud, query, call.settings.search, budget);
  return call.answer(candidates_as_json(call, cloud, candidates), call.now);
}

http::Response explain_candidates(Call& call, const Cloud& cloud) {
  const Query query = decode_query(call);
  check_root_traits(cloud, query);
  for (const Group& group : query.groups) {
    if (const auto fault = unknown_name_fault(cloud, group)) throw Refusal(400, *fault);
  }
  Writer out;
  write_explanation(out, explain(cloud, query, Budget(call.pause)));
  return call.answer(out);
}

}  // namespace berth::placement
