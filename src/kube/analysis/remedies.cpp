#include "kube/analysis/remedies.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/intern.h"
#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/constraints.h"

namespace berth::kube {
namespace {

template <typename T, typename Edit>
void edit_spec(Fix& fix, Interned<T> PodSpec::* part, Edit edit) {
  fix.pod.spec =
      respec(fix.pod.spec, [&](PodSpec& spec) { spec.*part = edited(spec.*part, edit); });
}

bool tolerate(const Node& node, Fix& fix) {
  for (const Taint& taint : untolerated(fix.pod, node)) {
    if (fix.uncordoned && taint.key == kUnschedulableTaint.key) continue;
    // Tolerating a node's trouble would get the pod a node, but not a working one.
    const bool is_trouble = taint.key.str().starts_with("node.kubernetes.io/");
    fix.add("add a toleration for " + taint.str(), is_trouble ? 0.9 : 0.3);
    edit_spec(fix, &PodSpec::tolerations, [&](Tolerations& tolerations) {
      tolerations.push_back({taint.key, taint.value, taint.effect});
    });
  }
  return true;
}

// Lets in the node's value where that can be said, and else drops the requirement.
void loosen(Selector& selector, const std::function<const Symbol*(const Symbol&)>& value_of,
            Fix& fix) {
  std::erase_if(selector.requirements, [&](Requirement& requirement) {
    const Symbol* value = value_of(requirement.key);
    if (requirement.accepts(value)) return false;
    const std::string before = requirement.str();
    if (value == nullptr || requirement.op != Operator::kIn || requirement.key == "metadata.name") {
      fix.add("drop " + before + " from the node affinity", 0.45);
      return true;
    }
    requirement.values.push_back(*value);
    fix.add(fmt::format("widen the node affinity {} to {}", before, requirement.str()), 0.35);
    return false;
  });
}

bool widen_selectors(const Node& node, Fix& fix) {
  if (const Symbol own = daemon_node(fix.pod); !own.empty() && own != node.name) return false;
  edit_spec(fix, &PodSpec::node_affinity, [&](NodeAffinity& affinity) {
    std::erase_if(affinity.selector.requirements, [&](const Requirement& requirement) {
      if (requirement.matches(node.labels)) return false;
      fix.add("drop " + requirement.str() + " from the nodeSelector", 0.4);
      return true;
    });
    if (!affinity.required || matches(*affinity.required, node)) return;
    const auto nearest =
        std::ranges::min_element(*affinity.required, {}, [&](const NodeTerm& term) {
          return std::ranges::count_if(term.labels.requirements,
                                       [&](auto& each) { return !each.matches(node.labels); }) +
                 std::ranges::count_if(term.names.requirements,
                                       [&](auto& each) { return !each.accepts(&node.name); });
        });
    const std::size_t steps = fix.steps.size();
    const std::string stated = describe(NodeAffinity{.required = affinity.required});
    if (nearest != affinity.required->end()) {
      loosen(nearest->labels, [&](const Symbol& key) { return node.labels.find(key); }, fix);
      loosen(nearest->names, [&](const Symbol&) { return &node.name; }, fix);
    }
    if (matches(*affinity.required, node)) return;
    // An empty term matches nothing, so the whole of it must go.
    fix.steps.resize(steps);
    fix.add("drop the required " + stated, 0.1);
    affinity.required.reset();
  });
  return true;
}

// Brings the pod's total down to `most` by taking from every container in proportion.
void cut_request(PodSpec& spec, const ResourceName& resource, Amount most) {
  const auto quantity = [&](Amount amount) {
    return resource == kCpu ? Quantity::from_millis(amount) : Quantity::from_units(amount);
  };
  const auto total = [&] { return to_amount(resource, container_requests(spec)[resource]); };
  if (spec.pod_level->requests.has(resource)) {
    spec.pod_level =
        edited(spec.pod_level, [&](Resources& own) { own.requests.at(resource) = quantity(most); });
  }
  const Amount before = total();
  if (before <= most) return;
  for (Container& container : spec.containers) {
    if (!container.resources.requests.has(resource)) continue;
    Quantity& request = container.resources.requests.at(resource);
    request = quantity(static_cast<Amount>(Sum{to_amount(resource, request)} * most / before));
  }
  // What rounding has left over goes to whichever container can use it.
  for (Container& container : spec.containers) {
    if (!container.resources.requests.has(resource) || total() >= most) continue;
    container.resources.requests.at(resource) += quantity(most - total());
  }
}

bool shrink(const Reason& reason, HostId host, const Cluster& cluster, Fix& fix) {
  const ResourceName& resource = reason.resource;
  Sum free = cluster.ledger().free(resource, host);
  for (const PodId id : cluster.nominees_on(host)) {
    const Pod& rival = cluster.pod(id);
    if (rival.priority >= fix.pod.priority && rival.name != fix.pod.name) {
      free -= rival.footprint().requests[resource];
    }
  }
  const Amount room = std::max<Amount>(saturated(free), 0);
  const Amount own_room = room - to_amount(resource, (*fix.pod.spec->overhead)[resource]);
  // Asking for no cpu or memory at all would fit anywhere, and mean nothing.
  if (resource == kPods || own_room < (resource < kPods ? 1 : 0)) return false;
  fix.pod.spec =
      respec(fix.pod.spec, [&](PodSpec& spec) { cut_request(spec, resource, own_room); });
  fix.add(fmt::format("request {} {} instead of {}", resource.str(),
                      spell_amount(resource, fix.pod.footprint().requests[resource]),
                      spell_amount(resource, reason.amount)),
          1 - static_cast<double>(room) / static_cast<double>(reason.amount));
  return true;
}

bool drop_port(const HostPort& port, Fix& fix) {
  fix.add("give up host port " + port.str(), 0.5);
  edit_spec(fix, &PodSpec::host_ports,
            [&](std::vector<HostPort>& ports) { std::erase(ports, port); });
  return true;
}

std::string holding_down(const Skew& skew, const SpreadConstraint& constraint) {
  const std::size_t domains = skew.scope.domains(skew.domains);
  if (std::cmp_less(domains, constraint.min_domains)) {
    return fmt::format("there are {} and minDomains is {}",
                       counted(static_cast<std::int64_t>(domains), "domain"),
                       constraint.min_domains);
  }
  std::set<std::string> emptiest;
  for (const HostId host : skew.scope.hosts()) {
    if (skew.counts.on(host) == skew.least) {
      emptiest.insert(skew.domains.key_of(skew.domains.group_of(host)).str());
    }
  }
  return fmt::format("{} hold{} the minimum at {}",
                     list_some(std::vector(emptiest.begin(), emptiest.end()), 3),
                     emptiest.size() == 1 ? "s" : "", skew.least);
}

bool relax_spread(const Reason& reason, const Pod& original, HostId host, int variant, View& view,
                  Fix& fix) {
  const SpreadConstraints& hard = original.spec->spread->hard;
  if (hard.list.empty()) return false;
  const SpreadConstraint& before = hard.list[reason.which];
  const std::string& key = before.topology_key.str();
  const auto change = [&](auto edit) {
    edit_spec(fix, &PodSpec::spread, [&](Spread& spread) {
      const auto own = std::ranges::find(spread.hard.list, before);
      if (own != spread.hard.list.end()) edit(spread, own);
    });
    return true;
  };
  if (reason.cause == Cause::kSpreadLabelMissing) {
    fix.add(fmt::format("set whenUnsatisfiable: ScheduleAnyway for spreading over {}, a label that "
                        "the node lacks",
                        key),
            0.5);
    return change([&](Spread& spread, auto own) {
      spread.soft.list.push_back(*own);
      spread.hard.list.erase(own);
      spread = {SpreadConstraints::of(spread.hard.list), SpreadConstraints::of(spread.soft.list)};
    });
  }
  const Skew skew = skew_of(original, view, hard, reason.which, before.query);
  if (variant == 1 && !before.honours_taints) {
    fix.add(fmt::format("set nodeTaintsPolicy: Honor for spreading over {} ({})", key,
                        holding_down(skew, before)),
            0.15);
    return change([](Spread&, auto own) { own->honours_taints = true; });
  }
  const std::int32_t more = std::max(skew.counts.on(host) - skew.most, 1);
  fix.add(fmt::format("raise maxSkew from {} to {} for spreading over {} ({})", before.max_skew,
                      before.max_skew + more, key, holding_down(skew, before)),
          std::min(0.15 + 0.05 * more, 0.6));
  return change([&](Spread&, auto own) { own->max_skew += more; });
}

bool soften(const AffinityTerm& term, Fix& fix) {
  constexpr std::int32_t kFullWeight = 100;
  fix.add(fmt::format("make the {} preferred instead of required", describe(term)), 0.5);
  edit_spec(fix, &PodSpec::pod_affinity, [&](PodAffinity& terms) {
    for (AffinityTerm& each : terms) {
      if (each != term) continue;
      each.weight = term.kind == AffinityTerm::Kind::kForbidden ? -kFullWeight : kFullWeight;
      each.kind = AffinityTerm::Kind::kPreferred;
    }
  });
  return true;
}

}  // namespace

bool remedy(const Reason& reason, const Pod& original, HostId host, int variant, View& view,
            Fix& fix) {
  const Node& node = view.cluster().node(host);
  switch (reason.cause) {
    case Cause::kCordoned:
      fix.uncordoned = host;
      fix.add("uncordon " + node.name.str(), 0.25);
      return true;
    case Cause::kTaint: return tolerate(node, fix);
    case Cause::kNotListedByName:
    case Cause::kNodeAffinity: return widen_selectors(node, fix);
    case Cause::kInsufficient: return shrink(reason, host, view.cluster(), fix);
    case Cause::kHostPort: return drop_port((*original.spec->host_ports)[reason.which], fix);
    case Cause::kSpreadLabelMissing:
    case Cause::kSpreadSkew: return relax_spread(reason, original, host, variant, view, fix);
    case Cause::kPodAffinity:
    case Cause::kPodAntiAffinity: return soften((*original.spec->pod_affinity)[reason.which], fix);
    default: return false;
  }
}

void uncordon(Node& node) {
  node.unschedulable = false;
  node.taints = edited(node.taints, [](Taints& taints) {
    std::erase_if(taints, [](const Taint& taint) { return taint.key == kUnschedulableTaint.key; });
  });
}

}  // namespace berth::kube
