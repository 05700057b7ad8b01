#include "kube/rules/device_cures.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "document/writer.h"
#include "kube/cluster/pod_claims.h"
#include "kube/rules/device_shortage.h"
#include "kube/rules/request_cut.h"

namespace berth::kube {
namespace {

std::string cel_text(const Symbol& text) {
  std::string quoted;
  append_quoted(quoted, text.str());
  return quoted;
}

// An expression that holds for the devices that are like this one in what the selector reads. Empty
// if the device lacks any of that.
std::string test_for_its_like(const DeviceSelector& selector, const OfferedDevice& like) {
  using enum AttributeValue::Type;
  std::vector<std::string> tests;
  for (const auto& [name, is_capacity] : selector.inputs()) {
    std::string value;
    if (is_capacity) {
      const DeviceCapacity* capacity = like.unit.device->capacity(name, like.driver());
      if (capacity != nullptr) value = fmt::format("quantity(\"{}\")", capacity->amount.str());
    } else if (const AttributeValue* own = like.unit.device->attribute(name, like.driver())) {
      value = own->type == kText || own->type == kVersion ? cel_text(own->text) : own->str();
      if (own->type == kVersion) value = fmt::format("semver({})", value);
    }
    if (value.empty()) return "";
    tests.push_back(fmt::format("device.{}[{}].{} == {}", is_capacity ? "capacity" : "attributes",
                                cel_text(name.domain), name.id.str(), value));
  }
  return join(tests, " && ");
}

class ClaimEditor {
 public:
  ClaimEditor(const Obstacle& obstacle, Cure& cure)
      : view_(obstacle.view),
        cluster_(view_.cluster()),
        pod_(obstacle.pod),
        host_(obstacle.host),
        cure_(cure),
        demands_(demands_of(cluster_, pod_, host_)) {}

  bool run() {
    // Enough to take the largest count down one by one.
    constexpr std::int64_t kMostEdits = 2 * kMostClaimDevices;
    follow_templates();
    if (!missing_class(cluster_.catalog(), demands_).empty()) return false;
    for (std::int64_t edits = 0; !can_allocate(demands_, host_, view_); ++edits) {
      shortage_ = find_shortage(demands_, host_, view_);
      if (edits == kMostEdits || shortage_.kind <= DeviceShortage::Kind::kClass) return false;
      // Deleted claims and a smaller request do not show in the view, so only a replay can tell
      // whether they are enough.
      if (edits == 0 && cure_.is_alternative && delete_unused_claims()) return true;
      if (demand().is_extended()) return cut_extended_resource();
      const std::size_t siblings = count_siblings();
      if (cure_.is_alternative && accept_others()) continue;
      if (ask_for_fewer(siblings)) {
        // The devices that the siblings give back do not show in the view either.
        if (siblings != 0) return true;
      } else if (!accept_others()) {
        return edits == 0 && delete_unused_claims();
      }
    }
    return true;
  }

 private:
  const DeviceDemand& demand() const { return demands_[shortage_.demand]; }
  const DeviceOption& option() const { return shortage_.option_in(demands_); }

  // A new pod gets its claim from the template as that is now.
  void follow_templates() {
    for (DeviceDemand& each : demands_) {
      const auto* current =
          cluster_.catalog().find<ResourceClaimTemplate>(Name{each.claim.ns, each.claim_template});
      if (current == nullptr || current->spec == each.spec) continue;
      each.spec = current->spec;
      cure_.objects.emplace_back(*current);
      cure_.set(each.source(), fmt::format("use {} as it is now", each.source()),
                distance::kTrifling);
    }
  }

  // `setting` tells the change from others to the same object.
  template <typename Edit>
  void recreate(const std::string& setting, const std::string& how, double distance, Edit edit) {
    DeviceDemand& own = demands_[shortage_.demand];
    const Interned<DeviceClaimSpec> spec = edited(own.spec, edit);
    if (own.claim_template.empty()) {
      own.spec = spec;
      ResourceClaim claim = *cluster_.catalog().find<ResourceClaim>(own.claim);
      claim.spec = spec;
      cure_.objects.emplace_back(std::move(claim));
    } else {
      for (DeviceDemand& each : demands_) {
        if (each.claim_template == own.claim_template) each.spec = spec;
      }
      cure_.objects.emplace_back(ResourceClaimTemplate{{own.claim.ns, own.claim_template}, spec});
    }
    cure_.set(own.source() + " " + setting, fmt::format("recreate {} {}", own.source(), how),
              distance);
  }

  template <typename Edit>
  void recreate_option(const std::string& setting, const std::string& how, double distance,
                       Edit edit) {
    const std::string name = option().name.str();
    recreate(name + " " + setting, fmt::format("{} in its request {}", how, name), distance,
             [&](DeviceClaimSpec& spec) {
               edit(spec.requests[shortage_.request].options[shortage_.option]);
             });
  }

  // The replicas on the node whose devices would shrink with the pod's.
  std::size_t count_siblings() const {
    const bool is_shared = demand().claim_template.empty() && !demand().is_extended();
    if (pod_.controller.empty() || is_shared || !shortage_.is_passing) return 0;
    return std::ranges::count_if(cluster_.pods_on(host_), [&](PodId id) {
      const Pod& other = cluster_.pod(id);
      return other.ns == pod_.ns && other.controller == pod_.controller;
    });
  }

  // What each can have, if the siblings and the pod divide their devices and the free ones.
  std::int64_t smaller_count(std::size_t siblings) const {
    const auto others = static_cast<std::int64_t>(siblings);
    return std::min((shortage_.usable + others * shortage_.wanted) / (others + 1),
                    shortage_.wanted - 1);
  }

  bool ask_for_fewer(std::size_t siblings) {
    const std::int64_t count = smaller_count(siblings);
    if (count < 1) return false;
    const std::int64_t stated =
        stated_counts_.try_emplace(std::pair(shortage_.demand, option().name), shortage_.wanted)
            .first->second;
    recreate_option("count", fmt::format("with count: {}", count),
                    1 - static_cast<double>(count) / static_cast<double>(stated),
                    [&](DeviceOption& own) { own.count = count; });
    return true;
  }

  bool cut_extended_resource() {
    const std::int64_t count = smaller_count(count_siblings());
    const ExtendedClaim claim = extended_claim_on(cluster_, pod_, host_);
    const auto mapping =
        std::ranges::find(claim.mappings, option().name, &ExtendedClaim::Mapping::request);
    if (count < 1 || mapping == claim.mappings.end()) return false;
    const Amount amount = pod_.footprint().requests[mapping->resource] - shortage_.wanted + count;
    return cut_request(cure_, mapping->resource, amount, cluster_.catalog());
  }

  bool accept_others() {
    using enum DeviceShortage::Kind;
    if (shortage_.kind != kSplit && shortage_.kind != kConstraint) {
      return tolerate() || ask_for_less_capacity() || widen_selector();
    }
    const std::string constraint = describe(demand().spec->constraints[shortage_.which]);
    recreate(constraint, "without the constraint " + constraint, distance::kNotable,
             [&](DeviceClaimSpec& spec) {
               spec.constraints.erase(spec.constraints.begin() +
                                      static_cast<std::ptrdiff_t>(shortage_.which));
             });
    return true;
  }

  template <typename Visit>
  void for_each_stopped_by(Sifting::Step step, Visit visit) {
    for_each_device(view_, host_, [&](const OfferedDevice& each) {
      if (const Sifting sifting = each.sift(option(), view_); sifting.step == step) {
        visit(each, sifting);
      }
    });
  }

  bool tolerate() {
    Taints taints;
    for_each_stopped_by(Sifting::Step::kTaint, [&](const OfferedDevice& each, Sifting) {
      const Taints own = untolerated_taints(option(), each.unit);
      if (taints.empty() && std::ranges::none_of(own, marks_a_broken_device)) taints = own;
    });
    for (const Taint& taint : taints) {
      recreate_option(taint.str(), "with a toleration for " + taint.str(), distance::kSerious,
                      [&](DeviceOption& own) {
                        own.tolerations = edited(own.tolerations, [&](Tolerations& all) {
                          all.push_back({taint.key, taint.value, taint.effect});
                        });
                      });
    }
    return !taints.empty();
  }

  // Down to the most that a device has left of the first capacity that is in the way.
  bool ask_for_less_capacity() {
    for (std::size_t i = 0; i < option().capacity.size(); ++i) {
      const Portion asked = option().capacity[i];
      Quantity most;
      for_each_stopped_by(Sifting::Step::kCapacity, [&](const OfferedDevice& each, Sifting) {
        const std::vector<DeviceCapacity>& all = *each.unit.device->capacities;
        const auto own = std::ranges::find(all, asked.name, &DeviceCapacity::name);
        if (own == all.end()) return;
        Quantity left = own->amount;
        if (const Quantity* used = find_portion(each.unit.consumed, asked.name)) left -= *used;
        if (left < asked.amount) most = std::max(most, left);
      });
      if (most.is_zero()) continue;
      recreate_option("capacity " + asked.name.str(),
                      fmt::format("with a capacity of {}: {}", asked.name.str(), most.str()),
                      1 - most.approximate_millis() / asked.amount.approximate_millis(),
                      [&](DeviceOption& own) { own.capacity[i].amount = most; });
      return true;
    }
    return false;
  }

  // It lets in one more sort of device or, where no short test tells that sort, any.
  bool widen_selector() {
    constexpr std::size_t kMostInputs = 2;
    DeviceOption unselective = option();
    unselective.selectors = {};
    std::optional<std::size_t> which;
    std::set<std::string> tests;
    for_each_stopped_by(Sifting::Step::kSelector, [&](const OfferedDevice& each, Sifting sifting) {
      if (each.sift(unselective, view_).step < Sifting::Step::kTaint) return;
      if (!which) which = sifting.selector;
      if (sifting.selector != *which) return;
      const DeviceSelector& selector = view_.devices().selector((*option().selectors)[*which]);
      tests.insert(selector.inputs().size() > kMostInputs ? "" : test_for_its_like(selector, each));
    });
    if (!which) return false;
    const std::string stated = in_one_line((*option().selectors)[*which]);
    const std::string more = " || " + *tests.begin();
    const bool is_dropped = tests.size() > 1 || tests.begin()->empty() || stated.ends_with(more);
    const std::string wider = stated + more;
    // The step that has widened it before is outdated.
    std::erase_if(cure_.steps, [&](const Cure::Step& step) {
      return step.setting.ends_with(option().name.str() + " selector " + stated);
    });
    recreate_option("selector " + wider,
                    is_dropped ? fmt::format("without the selector `{}`", stated)
                               : fmt::format("with the wider selector `{}`", wider),
                    is_dropped ? distance::kSerious : distance::kModerate, [&](DeviceOption& own) {
                      own.selectors = edited(own.selectors, [&](std::vector<Symbol>& all) {
                        all[*which] = Symbol(wider);
                        if (is_dropped) {
                          all.erase(all.begin() + static_cast<std::ptrdiff_t>(*which));
                        }
                      });
                    });
    return true;
  }

  // Those that hold devices which the request could have, and that no pod has or waits for.
  bool delete_unused_claims() {
    std::set<Name> unused;
    for_each_stopped_by(Sifting::Step::kTaken, [&](const OfferedDevice& each, Sifting) {
      for (const auto& holding : cluster_.device_ledger().holdings_in(each.offer.pool->key)) {
        if (holding.device == each.unit.device->name &&
            cluster_.catalog().find<ResourceClaim>(holding.claim)->consumers.empty()) {
          unused.insert(holding.claim);
        }
      }
    });
    if (unused.empty()) return false;
    cluster_.pods().for_each([&](PodId, const Pod& pod) {
      if (pod.is_finished()) return;
      for (const ResourceClaim* claim : all_claims_of(cluster_, pod)) unused.erase(claim->name);
    });
    std::int64_t lacking = shortage_.wanted - shortage_.usable;
    const std::size_t steps = cure_.steps.size();
    for (const Name& name : unused) {
      if (lacking <= 0) break;
      const ResourceClaim& claim = *cluster_.catalog().find<ResourceClaim>(name);
      lacking -= std::ssize(claim.allocation->devices);
      cure_.objects.emplace_back(claim.deallocated());
      cure_.add(fmt::format("delete the ResourceClaim {}, which no pod uses", name.str()),
                distance::kRoutine);
    }
    return cure_.steps.size() > steps;
  }

  View& view_;
  const Cluster& cluster_;
  const Pod& pod_;
  HostId host_;
  Cure& cure_;
  // As changed so far, and what they still lack.
  DeviceDemands demands_;
  DeviceShortage shortage_;
  // By demand and option.
  std::map<std::pair<std::size_t, Symbol>, std::int64_t> stated_counts_;
};

}  // namespace

bool ask_for_other_devices(const Obstacle& obstacle, Cure& cure) {
  return ClaimEditor(obstacle, cure).run();
}

}  // namespace berth::kube
