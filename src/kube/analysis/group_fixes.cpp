#include "kube/analysis/group_fixes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"
#include "base/text.h"
#include "document/writer.h"
#include "kube/admission/device_claims.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/moves.h"
#include "kube/analysis/neighbours.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/clearance.h"
#include "kube/scheduler/groups/gang_decision.h"
#include "kube/scheduler/groups/gang_search.h"

namespace berth::kube {
namespace {

class GroupFixSearch {
 public:
  GroupFixSearch(Scenario& scenario, PodId member, std::vector<PodId> ahead)
      : cluster_(scenario.cluster()),
        engine_(scenario.engine()),
        trial_(cluster_),
        member_(member),
        membership_(cluster_.pod(member).spec->group),
        neighbours_(scenario, cluster_.pod(member)),
        ahead_(std::move(ahead)) {
    schedule(cluster_, engine_, ahead_);
    std::erase_if(ahead_, [&](PodId id) { return !cluster_.pod(id).is_waiting(); });
    gang_ = gather_gang(engine_, cluster_.pod(member).group_id());
    if (gang_.standing.rules != nullptr) rules_ = intern(*gang_.standing.rules);
  }

  std::vector<Fix> run() && {
    if (gang_.fault || gang_.whole.waiting.empty() ||
        decide_gang(cluster_, engine_, gang_, kIfItFitsNow).fits_now()) {
      return {};
    }
    withdraw_nominations(cluster_, gang_.whole.waiting);
    make_room();
    widen();
    shrink();
    return std::move(fixes_);
  }

 private:
  // Whether the group starts without preemption in the books as they are now. The pods that failed
  // ahead of it get another turn first.
  bool starts(Fix& fix) {
    for (const PodId id : gang_.whole.waiting) {
      cluster_.update(id, [](Pod& pod) { pod.may_preempt = false; });
    }
    std::vector<PodId> queue = ahead_;
    queue.push_back(gang_.whole.waiting.front());
    std::optional<HostId> host;
    for (const Outcome& outcome : schedule(cluster_, engine_, std::move(queue))) {
      if (cluster_.pod(outcome.pod).group_id() != gang_.id || !outcome.host) continue;
      if (!outcome.runs()) return false;
      if (!host || outcome.pod == member_) host = outcome.host;
    }
    fix.host = host.value_or(HostId());
    return host && standing_of(cluster_, gang_.id).lacking() == 0;
  }

  // A pod that turns out to have nowhere to go stays, and others are sought.
  void make_room() {
    constexpr int kMostSearches = 32;
    absl::flat_hash_set<PodId> stuck;
    const Departures movable{[&](PodId id) {
                               return cluster_.pod(id).is_terminating() ||
                                      (!stuck.contains(id) && neighbours_.may_move(id));
                             },
                             /*free_devices=*/true};
    for (int round = 0; round < kMostSearches; ++round) {
      const std::optional<Clearance> found =
          find_clearance(cluster_, engine_, gang_, movable, Weighing::kByNumber);
      if (!found) return;
      const std::size_t known = stuck.size();
      Fix fix = rehouse(*found, stuck);
      if (stuck.size() != known) continue;
      describe_moves(cluster_, fix);
      const Cluster::Trial trial(cluster_);
      for (const PodId id : fix.awaited) remove_pod(cluster_, id);
      if (!fix.steps.empty() && make_moves(cluster_, engine_, fix.moves) && starts(fix)) {
        fixes_.push_back(std::move(fix));
      }
      return;
    }
  }

  // The group takes its places first, so that the others must find theirs elsewhere.
  Fix rehouse(const Clearance& clearance, absl::flat_hash_set<PodId>& stuck) {
    const Cluster::Trial trial(cluster_);
    Fix fix;
    std::vector<std::pair<PodId, HostId>> leaving;
    for (const PodId id : clearance.gone) {
      if (cluster_.pod(id).is_terminating()) {
        fix.awaited.push_back(id);
        remove_pod(cluster_, id);
        continue;
      }
      leaving.emplace_back(id, *cluster_.host_of(id));
      if (!unbind_with_fresh_claims(cluster_, id)) stuck.insert(id);
    }
    Plan plan(clearance.placements);
    commit(cluster_, engine_, plan);
    std::ranges::sort(leaving, std::greater(), [&](const auto& each) {
      const Amounts& requests = cluster_.pod(each.first).footprint().requests;
      return std::pair(requests[kCpu], requests[kMemory]);
    });
    for (const auto& [id, from] : leaving) {
      Outcome arrival{id, Status::kScheduled, place(cluster_, engine_, id)};
      if (arrival.host) hand_to_kubelet(cluster_, engine_, arrival);
      if (!arrival.runs()) {
        stuck.insert(id);
      } else if (arrival.host != from) {
        fix.moves.push_back({id, *arrival.host});
      }
    }
    return fix;
  }

  void put_rules(GroupRules rules) {
    const Name key{gang_.id.ns, membership_->object};
    const auto* known = cluster_.catalog().find<PodGroup>(key);
    PodGroup group =
        known != nullptr ? *known : PodGroup{{key.ns, membership_->name}, membership_->dialect};
    group.entries[membership_->entry] = intern(std::move(rules));
    cluster_.put(Object(std::move(group)));
  }

  // Gives the fix a merge patch, if the group has a PodGroup. `spec` writes the patch's fields.
  template <typename Fields>
  void patch(Fix& fix, Fields spec) const {
    const auto* group = cluster_.catalog().find<PodGroup>(Name{gang_.id.ns, membership_->object});
    if (group == nullptr || group->is_supposed || !membership_->entry.empty()) return;
    Writer out;
    out.begin_object().key("spec").object([&] { spec(out); });
    fix.patch = out.end_object().take();
    fix.group = *group;
  }

  // Each confinement that requires the level gets `required` in its place, and prefers the old one.
  bool starts_under(const Symbol& level, const Symbol& required, Fix& fix) {
    const Cluster::Trial trial(cluster_);
    const auto loosen = [&](Confinement& confinement) {
      const Levels levels(confinement, cluster_.catalog());
      if (!levels.required || levels.labels[*levels.required] != level) return;
      if (confinement.preferred.empty()) confinement.preferred = confinement.required;
      confinement.required = required;
    };
    GroupRules rules = *rules_;
    loosen(rules.confinement);
    for (GroupPart& part : rules.parts) loosen(part.confinement);
    const std::span<const PodId> members = cluster_.members_of(gang_.id);
    for (const PodId id : std::vector(members.begin(), members.end())) {
      Membership membership = *cluster_.pod(id).spec->group;
      for (GroupPart& part : membership.own_parts) loosen(part.confinement);
      const auto spec = respec(cluster_.pod(id).spec, [&](PodSpec& changed) {
        changed.group = intern(std::move(membership));
      });
      cluster_.update(id, [&](Pod& pod) { pod.spec = spec; });
    }
    put_rules(std::move(rules));
    return starts(fix);
  }

  void widen() {
    const Gang::Unit* unit = gang_.confined_unit();
    if (unit == nullptr || !unit->levels.required) return;
    const std::span<const Symbol> labels =
        std::span(unit->levels.labels).first(*unit->levels.required + 1);
    const Symbol& level = labels.back();
    std::vector<Symbol> wider(labels.rbegin() + 1, labels.rend());
    if (wider.empty() && level != kZoneLabel && level != kRegionLabel) wider.push_back(kZoneLabel);
    wider.emplace_back();
    const bool is_native = membership_->dialect == GroupDialect::kNative;
    for (const Symbol& required : wider) {
      Fix fix;
      if (!starts_under(level, required, fix)) continue;
      fix.add(!required.empty() ? fmt::format("require one domain of {}, and not of {}",
                                              required.str(), level.str())
              : is_native       ? fmt::format("stop requiring one domain of {}", level.str())
                                : fmt::format("only prefer one domain of {}", level.str()),
              distance::kNotable);
      if (is_native) {
        patch(fix, [&](Writer& out) {
          out.key("schedulingConstraints");
          if (required.empty()) {
            out.null();
            return;
          }
          out.begin_object().key("topology").begin_array().object([&] {
            out.field("key", required.str());
          });
          out.end_array().end_object();
        });
      }
      return fixes_.push_back(std::move(fix));
    }
  }

  void shrink() {
    const GroupStanding standing = gang_.standing;
    const std::int64_t fitting =
        std::ssize(largest_part(cluster_, engine_, gang_, cluster_.nodes(), gang_.whole.need - 1));
    const std::int64_t smaller = standing.placed + standing.succeeded + fitting;
    if (fitting == 0 || smaller < 2 || smaller >= standing.min_count) return;
    const bool has_least = !rules_->min_resources.empty();
    Fix fix;
    patch(fix, [&](Writer& out) {
      if (has_least) out.key("minResources").null();
      if (membership_->dialect != GroupDialect::kNative) {
        out.field("minMember", smaller);
        return;
      }
      out.key("schedulingPolicy").begin_object().key("gang").object([&] {
        out.field("minCount", smaller);
      });
      out.end_object();
    });
    const Cluster::Trial trial(cluster_);
    GroupRules rules = *rules_;
    rules.min_count = smaller;
    rules.min_resources = {};
    put_rules(std::move(rules));
    if (!starts(fix)) return;
    fix.add(fmt::format("start with {} in place of {}{}, if the job can do with so few",
                        counted(smaller, "pod"), standing.min_count,
                        has_least ? " and without minResources" : ""),
            distance::kDisruptive);
    fixes_.push_back(std::move(fix));
  }

  Cluster& cluster_;
  Engine& engine_;
  const Cluster::Trial trial_;
  PodId member_;
  const Interned<Membership> membership_;
  Neighbours neighbours_;
  std::vector<PodId> ahead_;
  Gang gang_;
  // Keeps the rules that the gang points to while others are tried.
  Interned<GroupRules> rules_;
  std::vector<Fix> fixes_;
};

}  // namespace

std::vector<Fix> find_group_fixes(Scenario& scenario, PodId member, std::vector<PodId> ahead) {
  return GroupFixSearch(scenario, member, std::move(ahead)).run();
}

}  // namespace berth::kube
