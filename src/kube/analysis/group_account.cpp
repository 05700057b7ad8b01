#include "kube/analysis/group_account.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/cluster/free_devices.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/groups/gang_search.h"
#include "kube/scheduler/groups/slots.h"

namespace berth::kube {
namespace {

// One thing that pods ask for, on the nodes that suit them otherwise.
struct Supply {
  std::function<std::string(Amount)> spell;
  Amount each = 0;
  Amount free = 0;
  // How many pods that holds, and whether each of them takes all that a node has.
  std::int64_t slots = 0;
  bool takes_whole_nodes = true;

  void add(Amount on_node, Amount of_all) {
    free = saturated_sum(free, std::max<Amount>(on_node, 0));
    slots = saturated_sum(slots, std::max<Amount>(on_node, 0) / each);
    takes_whole_nodes &= of_all <= each;
  }
};

Supply supply_of(const Cluster& cluster, const ResourceName& resource, Amount each,
                 const HostSet& hosts) {
  const auto spell = [resource](Amount amount) {
    if (resource.str().ends_with("/gpu")) return counted(amount, "GPU");
    if (resource == kPods) return counted(amount, "place") + " for pods";
    return fmt::format("{} of {}", describe_amount(resource, amount), resource.str());
  };
  Supply supply{spell, each};
  for (const HostId host : hosts) {
    supply.add(saturated(cluster.ledger().free(resource, host)),
               cluster.node(host).allocatable[resource]);
  }
  return supply;
}

void add_device_supplies(View& view, const Pod& pod, const HostSet& hosts,
                         std::vector<Supply>& supplies) {
  for (const ResourceClaim* claim : find_claims(view.catalog(), pod).claims) {
    for (const DeviceRequest& request : claim->spec->requests) {
      const DeviceOption& option = request.options.front();
      if (!claim->owner || request.has_alternatives() || option.count.value_or(0) == 0) continue;
      const bool is_gpu = option.device_class.str().find("gpu") != std::string::npos;
      Supply& supply = supplies.emplace_back(
          Supply{[is_gpu](Amount amount) { return counted(amount, is_gpu ? "GPU" : "device"); },
                 *option.count});
      const FreeDevices free(view.cluster(), view.devices(), option);
      for (const HostId host : hosts) supply.add(free.on(host), free.with_taken_on(host));
    }
  }
}

std::vector<GroupAccount::Domain> count_by_domain(Cluster& cluster, Engine& engine,
                                                  const Gang& gang,
                                                  std::span<const Symbol> labels) {
  const Domains domains(engine.view().nodes(), cluster.nodes_by_name(), labels);
  const Slots slots(engine, gang.whole.waiting, cluster.nodes());
  std::vector<GroupAccount::Domain> counts;
  for (std::size_t i = 0; i < domains.size(); ++i) {
    std::vector<std::string> values;
    for (const Symbol& label : labels) {
      values.push_back(cluster.node(domains[i].front()).labels.find(label)->str());
    }
    GroupAccount::Domain& domain = counts.emplace_back(GroupAccount::Domain{join(values, "/")});
    if (slots.most_in(domains[i]) == 0) continue;
    const HostSet hosts = set_of(domains[i], cluster.ledger().width());
    domain.fitting = std::ssize(largest_part(cluster, engine, gang, hosts, gang.whole.size()));
  }
  std::ranges::stable_sort(counts, std::greater(), &GroupAccount::Domain::fitting);
  return counts;
}

// For a count of the members alone, inside a trial.
void suppose_on(Cluster& cluster, PodId id, HostId host) {
  cluster.update(id, [&](Pod& pod) { pod.node = cluster.node(host).name; });
}

// Why members that would fit anywhere do not fit under the gang's levels.
std::string why_confined(const Cluster& cluster, const Gang& gang, const GroupAccount& account) {
  if (account.domains.empty()) return fmt::format("No node has the label {}.", account.level.str());
  if (const std::optional<Labels::Label> home = domain_of(cluster, gang.id)) {
    return fmt::format(
        "The cluster has room for them, but the members that run keep them in {}={}.",
        home->first.str(), home->second.str());
  }
  std::vector<std::string> levels;
  std::vector<const Gang::Unit*> units{&gang.whole};
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (const Gang::Unit& part : units[i]->parts) units.push_back(&part);
    const Levels& own = units[i]->levels;
    if (own.required && std::ranges::count(levels, own.labels[*own.required].str()) == 0) {
      levels.push_back(own.labels[*own.required].str());
    }
  }
  return fmt::format("The cluster has room for them, but only spread over more domains of {}.",
                     join(levels, " or "));
}

GroupFate fate_in_books(const Cluster& cluster, const Name& group) {
  const GroupStanding standing = standing_of(cluster, group);
  GroupFate fate{.reference = group_reference(cluster.pod(cluster.members_of(group).front())),
                 .placed = standing.placed,
                 .domain = domain_of(cluster, group)};
  if (standing.rules != nullptr) fate.min_count = standing.min_count;
  if (standing.placed != 0 && standing.lacking() == 0) return fate;
  fate.status = Status::kUnschedulable;
  fate.message =
      fmt::format("{} needs {} at once, and has {}", fate.reference,
                  counted(std::max<std::int64_t>(standing.min_count, 1), "pod"), standing.placed);
  return fate;
}

}  // namespace

std::vector<GroupFate> fates_of_groups(const Cluster& cluster, std::span<const Outcome> outcomes) {
  std::vector<GroupFate> fates;
  absl::flat_hash_map<Name, std::size_t> positions;
  // The member whose outcome speaks for the group: one that berth cannot decide, or else that the
  // scheduler has turned down, or else the first without a node.
  std::vector<const Outcome*> speakers;
  const auto rank = [](const Outcome* each) {
    return each == nullptr                          ? 0
           : each->status == Status::kUnsupported   ? 3
           : each->status == Status::kUnschedulable ? 2
                                                    : 1;
  };
  for (const Outcome& outcome : outcomes) {
    const Pod& pod = cluster.pod(outcome.pod);
    if (pod.spec->group.empty()) continue;
    const std::size_t position = positions.try_emplace(pod.group_id(), fates.size()).first->second;
    if (position == fates.size()) {
      fates.push_back(fate_in_books(cluster, pod.group_id()));
      speakers.emplace_back();
    }
    GroupFate& fate = fates[position];
    if (outcome.host && !outcome.runs() && fate.message.empty()) {
      fate.message = fmt::format("{} will not start: {}", pod.full_name(), outcome.message.str());
    }
    if (outcome.host || fate.message.empty() || rank(&outcome) <= rank(speakers[position])) {
      continue;
    }
    speakers[position] = &outcome;
    fate.status = outcome.status;
    fate.message = outcome.message.str();
  }
  return fates;
}

GroupAccount account_for_group(const Cluster& cluster, const Name& group) {
  return {fate_in_books(cluster, group)};
}

GroupAccount account_for_member(Cluster& cluster, PodId id, HostId host) {
  const Cluster::Trial trial(cluster);
  suppose_on(cluster, id, host);
  return {fate_in_books(cluster, cluster.pod(id).group_id()), /*waiting=*/1, /*fitting=*/1};
}

GroupAccount account_for_gated_group(Cluster& cluster, Engine& engine, const Name& group) {
  const Cluster::Trial trial(cluster);
  GroupFate fate = fate_in_books(cluster, group);
  const std::span<const PodId> members = cluster.members_of(group);
  for (const PodId id : std::vector(members.begin(), members.end())) lift_gates(cluster, id);
  const Gang gang = gather_gang(engine, group);
  GroupAccount account =
      account_for_group(cluster, engine, gang, decide_gang(cluster, engine, gang));
  fate.status = Status::kGated;
  fate.message =
      fmt::format("{} has members that are gated. Without their gates, {}", fate.reference,
                  account.fate.message.empty() ? "it gets its nodes." : account.fate.message);
  account.fate = std::move(fate);
  return account;
}

GroupAccount account_for_group(Cluster& cluster, Engine& engine, const Gang& gang,
                               const GangDecision& decision) {
  GroupAccount account{.waiting = gang.whole.size()};
  {
    const Cluster::Trial trial(cluster);
    for (const Placement& each : decision.plan.placements()) {
      suppose_on(cluster, each.pod, each.host);
    }
    account.fate = fate_in_books(cluster, gang.id);
  }
  if (decision.plan.empty() && !account.fate.message.empty()) {
    account.fate.status = decision.failure->status;
    account.fate.message = message_of(*decision.failure);
  }
  if (gang.fault) return account;

  const Cluster::Trial trial(cluster);
  withdraw_nominations(cluster, gang.whole.waiting);
  account.fitting =
      decision.fits_now()
          ? std::ssize(decision.plan.placements())
          : std::ssize(largest_part(cluster, engine, gang, cluster.nodes(), gang.whole.need - 1));
  if (const Gang::Unit* unit = gang.confined_unit()) {
    const std::size_t level = unit->levels.required.value_or(unit->levels.wanted);
    account.level = unit->levels.labels[level];
    account.domains =
        count_by_domain(cluster, engine, gang, std::span(unit->levels.labels).first(level + 1));
  }
  if (decision.fits_now()) return account;
  account.shortage = shortage_for(engine, gang.whole.waiting, gang.whole.need);
  if (!account.shortage.empty() || account.level.empty()) return account;
  Gang anywhere = gang.relaxed(gang.whole.need);
  anywhere.whole = {
      .roles = {{gang.whole.waiting}}, .waiting = gang.whole.waiting, .need = gang.whole.need};
  if (search_gang(cluster, engine, anywhere, Extent::kNeeded)) {
    account.shortage = why_confined(cluster, gang, account);
  }
  return account;
}

std::string shortage_for(Engine& engine, std::span<const PodId> pods, std::int64_t need) {
  View& view = engine.view();
  const Cluster& cluster = view.cluster();
  const Slots slots(engine, pods, cluster.nodes());
  const Pod& pod = cluster.pod(slots.scarcest().samples.front());
  const Profile& profile = *engine.config().profile_for(pod);
  HostSet suitable = cluster.nodes();
  Filtering(profile, pod, view).narrow_by(suitable, [](const Plugin& each) {
    return each.info->depends <= Depends::kOnObjects && (each.info->points & kReserve) == 0;
  });
  std::vector<Supply> supplies;
  add_device_supplies(view, pod, suitable, supplies);
  profile.for_each_need(
      cluster, pod, std::nullopt, [&](const ResourceName& resource, Amount amount) {
        // Of equals, the extended resources tell the most.
        supplies.insert(resource.is_built_in() ? supplies.end() : supplies.begin(),
                        supply_of(cluster, resource, amount, suitable));
      });
  // Pods of other sizes may stand in for some of these.
  const std::int64_t count = slots.scarcest().count - (std::ssize(pods) - need);
  const auto scarcest = std::ranges::min_element(supplies, {}, &Supply::slots);
  if (suitable.empty() || scarcest == supplies.end() || scarcest->slots >= count) return "";
  const Supply& supply = *scarcest;
  const Amount wanted = saturated(Sum{supply.each} * count);
  const char* where = suitable == cluster.nodes() ? "" : " on the nodes that suit them";
  if (supply.free < wanted) {
    return fmt::format("{} of them need{} {}, with {} free{}.", count, count == 1 ? "s" : "",
                       supply.spell(wanted), supply.spell(supply.free), where);
  }
  const std::string rest =
      supply.takes_whole_nodes
          ? (supply.slots == 0 ? "no whole node" : "only " + counted(supply.slots, "whole node"))
          : fmt::format("in pieces that hold only {} of {} each", counted(supply.slots, "pod"),
                        supply.spell(supply.each));
  return fmt::format("{} are free{}, but {}.", supply.spell(supply.free), where, rest);
}

}  // namespace berth::kube
