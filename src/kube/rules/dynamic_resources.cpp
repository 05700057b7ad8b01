#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kube/cluster/free_devices.h"
#include "kube/cluster/pod_claims.h"
#include "kube/rules/device_cures.h"
#include "kube/rules/device_shortage.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

using VerdictKind = DeviceVerdict::Kind;

constexpr Cause kNoDevices({"cannot allocate all claims", shortage_detail},
                           Cause::Eviction::kIsUseless, kDevicesChanged, ask_for_other_devices);
constexpr Cause kInvalidPools({"invalid resource pools were encountered", shortage_detail},
                              Cause::Eviction::kIsUseless, kDevicesChanged, ask_for_other_devices);
std::string name_leak(const Obstacle&) {
  return "the partitions fit, but kube-scheduler 1.34 loses count of their counters when a "
         "constraint turns one down. `berth run` allocates them";
}
constexpr Cause kOverlooked({"cannot allocate all claims", name_leak}, Cause::Eviction::kIsUseless,
                            kDevicesChanged, no_cure);
constexpr Cause kTooHard({"timed out trying to allocate devices"}, Cause::Eviction::kIsUseless,
                         kDevicesChanged, no_cure);
// The reason's `which` is the claim's position among those of find_claims().
constexpr Cause kAllocatedElsewhere({"resourceclaim not available on the node", allocation_detail},
                                    Cause::Eviction::kIsUseless, kDevicesChanged, no_cure);
constexpr Cause kLeftOver({"cannot schedule extended resource claim"}, Cause::Eviction::kIsUseless,
                          kDevicesChanged, no_cure);

std::string name_keeper(const Obstacle&) { return "its devices are kept for a waiting group"; }
constexpr Cause kKeptForGroup({"cannot allocate all claims", name_keeper},
                              Cause::Eviction::kIsUseless, kDevicesChanged | kRoomFreed, no_cure);

// What one pod asks of devices.
class Claimant {
 public:
  Claimant(const Pod& pod, View& view)
      : pod_(pod),
        view_(view),
        found_(find_claims(view.catalog(), pod)),
        resources_(resources_from_devices(view.cluster(), pod)) {
    for (const ResourceClaim* claim : found_.claims) {
      if (claim->allocation) continue;
      needs_.push_back(claim->spec);
      names_.push_back(claim->name);
    }
  }

  const PodClaims& found() const { return found_; }
  std::span<const ResourceName> resources() const { return resources_; }
  // The claim of its extended resources, from an attempt that ended without a binding.
  const ResourceClaim* left_over() const {
    return resources_.empty() ? nullptr : find_extended_claim(view_.cluster(), pod_);
  }

  // Calls visit(hosts, survey) for those of the hosts that have anything to allocate, in groups
  // that leave the same extended resources to devices.
  template <typename Visit>
  void survey(const HostSet& hosts, Visit visit) const {
    std::vector<ResourceName> left_to_devices;
    survey_from(0, hosts, left_to_devices, visit);
  }

  // The claim of extended resources comes last, if the node needs one.
  DeviceVerdict allocate(const Interned<DeviceClaimSpec>& extended, HostId host) const {
    if (extended.empty()) return view_.allocator().allocate(needs_, names_, host);
    auto names = names_;
    names.push_back({pod_.ns, Symbol("<extended-resources>")});
    return view_.allocator().allocate(with(extended), names, host);
  }

 private:
  DeviceNeeds with(const Interned<DeviceClaimSpec>& extended) const {
    DeviceNeeds needs = needs_;
    needs.push_back(extended);
    return needs;
  }

  template <typename Visit>
  void survey_from(std::size_t next, const HostSet& hosts, std::vector<ResourceName>& left,
                   Visit& visit) const {
    if (next < resources_.size()) {
      HostSet& listing = view_.sets().copy(hosts);
      HostSet& leaving = view_.sets().any();
      if (listing.split(view_.devices().leaving_to_devices(resources_[next]), leaving)) {
        survey_from(next + 1, listing, left, visit);
      }
      if (leaving.empty()) return;
      left.push_back(resources_[next]);
      survey_from(next + 1, leaving, left, visit);
      left.pop_back();
    } else if (!left.empty()) {
      const ExtendedClaim extended = extended_claim_of(view_.cluster(), pod_, left);
      visit(hosts, view_.allocator().survey(with(extended.spec), hosts));
    } else if (!needs_.empty()) {
      visit(hosts, view_.allocator().survey(needs_, hosts));
    }
  }

  const Pod& pod_;
  View& view_;
  PodClaims found_;
  absl::InlinedVector<ResourceName, 2> resources_;
  // Of the claims that have no allocation.
  DeviceNeeds needs_;
  absl::InlinedVector<Name, 2> names_;
};

// What berth cannot evaluate of the selectors. Empty if there is nothing.
std::string lack_in(const DeviceSelectors& selectors, View& view) {
  for (std::size_t i = 0; i < selectors->size(); ++i) {
    const std::string& refusal = view.devices().selector((*selectors)[i]).refusal();
    if (!refusal.empty()) return fmt::format("berth cannot evaluate selector #{}: {}", i, refusal);
  }
  return "";
}

std::string lack_in(const DeviceClass* device_class, View& view) {
  if (device_class == nullptr) return "";
  std::string lack = device_class->unsupported.str();
  if (lack.empty()) lack = lack_in(device_class->selectors, view);
  return lack.empty() ? "" : fmt::format("DeviceClass {}: {}", device_class->name.str(), lack);
}

std::string lack_in(const ResourceClaim& claim, View& view) {
  const auto of_claim = [&](std::string_view lack) {
    return fmt::format("ResourceClaim {}: {}", claim.name.str(), lack);
  };
  const DeviceClaimSpec& spec = *claim.spec;
  if (!spec.unsupported.empty()) return of_claim(spec.unsupported.str());
  if (!view.cluster().features().shareable_devices &&
      std::ranges::any_of(spec.constraints, &DeviceConstraint::is_distinct)) {
    return of_claim("distinctAttribute needs the feature gate DRAConsumableCapacity");
  }
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceOption& option : request.options) {
      if (const std::string lack = lack_in(option.selectors, view); !lack.empty()) {
        return of_claim(fmt::format("request {}: {}", option.name.str(), lack));
      }
      std::string lack = lack_in(view.catalog().find<DeviceClass>(option.device_class), view);
      if (!lack.empty()) return lack;
    }
  }
  return "";
}

// Why the pod cannot have the claim on any node. Empty if it may.
std::string refusal_of(const ResourceClaim& claim, const Pod& pod, const Cluster& cluster) {
  if (claim.allocation) {
    const bool is_full = claim.consumers.size() >= kMostClaimConsumers;
    return is_full && !claim.is_reserved_for(pod) ? "resourceclaim in use" : "";
  }
  for (const DeviceRequest& request : claim.spec->requests) {
    if (request.has_alternatives() && !cluster.features().device_alternatives) {
      return fmt::format(
          "resource claim {}, request {}: has subrequests, but the DRAPrioritizedList feature is "
          "disabled",
          claim.name.str(), request.name.str());
    }
    for (const DeviceOption& option : request.options) {
      if (cluster.catalog().find<DeviceClass>(option.device_class) != nullptr) continue;
      return fmt::format("request {}: device class {} does not exist", option.name.str(),
                         option.device_class.str());
    }
  }
  return "";
}

std::string refusal_of(const Claimant& claimant, const Pod& pod, const Cluster& cluster) {
  std::string refusal = claimant.found().fault;
  for (const ResourceClaim* claim : claimant.found().claims) {
    if (refusal.empty()) refusal = refusal_of(*claim, pod, cluster);
  }
  return refusal;
}

// As DeviceOrder::merit(), of a claim that has its devices.
std::size_t merit_of(const ResourceClaim& claim, const DeviceAllocation& allocation) {
  std::size_t merit = 0;
  for (const DeviceRequest& request : claim.spec->requests) {
    for (std::size_t i = 0; request.has_alternatives() && i < request.options.size(); ++i) {
      const auto uses = std::ranges::count(allocation.devices, request.options[i].name,
                                           &AllocatedDevice::request);
      if (uses != 0) merit += kMostRequestOptions - i;
    }
  }
  return merit;
}

void give(DeviceAllocation allocation, ResourceClaim& claim) {
  const auto binds_late = [](const AllocatedDevice& each) { return !each.binding->needed.empty(); };
  if (std::ranges::any_of(allocation.devices, binds_late)) {
    claim.readiness = ResourceClaim::Readiness::kWaiting;
  }
  claim.allocation = std::move(allocation);
  claim.is_protected = true;
}

class DynamicResources final : public Rule {
 public:
  DynamicResources(Value args, const Features& features) : features_(features) {
    // berth's search has a limit of its own, in steps and not in time.
    expect_arguments(args, {"filterTimeout", "bindingTimeout"});
    decode_duration(args["filterTimeout"], {});
    patience_ = std::chrono::ceil<std::chrono::seconds>(
        decode_duration(args["bindingTimeout"], std::chrono::minutes(10)));
  }

  Traits traits(const Pod& pod) const override {
    const bool has_claims = !pod.spec->resource_claims.empty();
    return {.reaches_other_nodes = has_claims, .differs_from_replicas = has_claims};
  }

  // Where claims may be missing from the input, one that cannot be found proves nothing.
  std::optional<std::string> gate(const Pod& pod, const Cluster& cluster) const override {
    if (pod.spec->resource_claims.empty() || !features_.dynamic_resources ||
        !cluster.device_gap().empty()) {
      return std::nullopt;
    }
    std::string fault = find_claims(cluster.catalog(), pod).fault;
    return fault.empty() ? std::nullopt : std::optional(std::move(fault));
  }

  std::optional<std::string> unsupported(const Pod& pod, View& view) const override {
    const Cluster& cluster = view.cluster();
    if (!asks_for_devices(cluster, pod)) return std::nullopt;
    if (!features_.dynamic_resources) {
      return "spec.resourceClaims: this needs the feature gate DynamicResourceAllocation, which is "
             "on by default from Kubernetes 1.34";
    }
    const std::string& gap = cluster.device_gap().str();
    if (!gap.empty() && !pod.spec->resource_claims.empty()) return "spec.resourceClaims: " + gap;
    const Claimant claimant(pod, view);
    std::string lack;
    for (const ResourceClaim* claim : claimant.found().claims) {
      if (lack.empty() && !claim->allocation) lack = lack_in(*claim, view);
    }
    for (const ResourceName& resource : claimant.resources()) {
      if (!lack.empty() || view.devices().leaving_to_devices(resource).empty()) continue;
      lack = gap.empty() ? lack_in(cluster.catalog().class_behind(resource), view)
                         : fmt::format("{} comes from devices, but {}", resource.str(), gap);
    }
    return lack.empty() ? std::nullopt : std::optional(std::move(lack));
  }

  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->resource_claims.empty()) return;
    std::string refusal = refusal_of(Claimant(pod, view), pod, view.cluster());
    if (!refusal.empty()) candidates.refuse(std::move(refusal), kDevicesChanged);
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (!asks_for_devices(view.cluster(), pod)) return;
    const Claimant claimant(pod, view);
    // A configuration may have left the prefilter out.
    if (std::string refusal = refusal_of(claimant, pod, view.cluster()); !refusal.empty()) {
      return candidates.refuse(std::move(refusal), kDevicesChanged);
    }
    if (claimant.left_over() != nullptr) {
      return candidates.narrow({&kLeftOver}, [](HostSet& hosts) { hosts.clear(); });
    }
    keep_allocatable(claimant, pod, view, candidates);
    if (view.cluster().any_promised()) spare_promised(pod, view.cluster(), candidates);
    for (std::size_t i = 0; i < claimant.found().claims.size(); ++i) {
      const ResourceClaim& claim = *claimant.found().claims[i];
      if (!claim.allocation) continue;
      candidates.narrow({&kAllocatedElsewhere, i}, [&](HostSet& hosts) {
        if (has_failed(claim)) hosts.clear();
        const Interned<NodeSelector>& nodes = claim.allocation->nodes;
        if (!nodes.empty()) view.nodes().keep_matching(*nodes, hosts);
      });
    }
  }

  void limit_replicas(const Pod& pod, View& view, const HostSet& hosts,
                      std::span<std::int32_t> most) const override {
    if (!asks_for_devices(view.cluster(), pod)) return;
    const Claimant claimant(pod, view);
    for (const ResourceClaim* claim : claimant.found().claims) {
      // Replicas share a claim that has no owner, so it does not limit them.
      if (claim->owner && !claim->allocation) limit_by_devices(*claim->spec, view, hosts, most);
    }
    for (const ResourceName& resource : claimant.resources()) {
      limit_by_devices(*extended_claim_of(view.cluster(), pod, {&resource, 1}).spec, view,
                       hosts & view.devices().leaving_to_devices(resource), most);
    }
  }

  Remark postfilter(const Pod& pod, View& view, const Defeat& defeat) const override {
    if (!features_.dynamic_resources) {
      return {features_.says_no_claims_to_deallocate ? "plugin disabled" : ""};
    }
    // An earlier refusal stops kube-scheduler before this plugin has made the notes that it then
    // looks for.
    if (defeat.refusal && defeat.refusal->plugin->rule.get() != this) {
      return {"not found", /*is_error=*/true};
    }
    if (defeat.refusal || !asks_for_devices(view.cluster(), pod)) return without_claims();
    const Claimant claimant(pod, view);
    if (claimant.found().claims.empty() && claimant.resources().empty()) return without_claims();
    if (const ResourceClaim* claim = claim_to_free(claimant, pod, view, defeat.rejections)) {
      return {.text = "deallocation of ResourceClaim completed",
              .releases = {{*claim, claim->deallocated()}}};
    }
    if (const ResourceClaim* claim = claimant.left_over()) {
      return {.text = "deletion of ResourceClaim completed",
              .releases = {
                  {.before = *claim, .after = *claim, .action = Reservation::Action::kDelete}}};
    }
    return {"still not schedulable"};
  }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    if (!features_.scores_device_alternatives || pod.spec->resource_claims.empty()) return false;
    const Claimant claimant(pod, view);
    std::size_t settled = 0;
    for (const ResourceClaim* claim : claimant.found().claims) {
      if (claim->allocation) settled += merit_of(*claim, *claim->allocation);
    }
    std::map<std::uint16_t, HostSet*> by_merit;
    claimant.survey(feasible, [&](const HostSet& hosts, const DeviceAllocator::Survey& survey) {
      if (survey.merit.empty()) return;
      for (const HostId host : hosts) {
        HostSet*& alike = by_merit[survey.merit[index(host)]];
        if (alike == nullptr) alike = &view.sets().empty();
        alike->insert(host);
      }
    });
    for (const auto& [merit, hosts] : by_merit) tally.add(*hosts, merit);
    if (settled != 0) tally.add(feasible, static_cast<double>(settled));
    return settled != 0 || !by_merit.empty();
  }
  Score normalise(const Pod&, double points, PointRange range) const override {
    return share_of_most(points, range);
  }

  std::vector<Reservation> reserve(const Pod& pod, View& view, HostId host) const override {
    if (!asks_for_devices(view.cluster(), pod)) return {};
    const Claimant claimant(pod, view);
    const Interned<DeviceClaimSpec> extended = extended_claim_on(view.cluster(), pod, host).spec;
    DeviceVerdict verdict = claimant.allocate(extended, host);
    require(verdict.kind == VerdictKind::kAllocated,
            "a node that has passed the filter has devices");

    const Consumer consumer{pod.name, pod.uid};
    std::vector<Reservation> reservations;
    auto next = verdict.allocations.begin();
    for (const ResourceClaim* claim : claimant.found().claims) {
      ResourceClaim after = *claim;
      if (!claim->allocation) give(std::move(*next++), after);
      if (!claim->is_reserved_for(pod)) after.consumers.push_back(consumer);
      const std::chrono::seconds patience = patience_for(after);
      if (after == *claim && patience.count() == 0) continue;
      reservations.push_back({.before = *claim, .after = std::move(after), .patience = patience});
    }
    if (extended.empty()) return reservations;
    ResourceClaim made{.name = free_claim_name(view.catalog(), pod, kExtendedClaimStem),
                       .spec = extended,
                       .consumers = {consumer},
                       .owner = consumer,
                       .is_of_extended_resources = true,
                       .is_new = true};
    give(std::move(*next), made);
    reservations.push_back({.before = made,
                            .after = made,
                            .patience = patience_for(made),
                            .action = Reservation::Action::kCreate});
    return reservations;
  }

 private:
  static void keep_allocatable(const Claimant& claimant, const Pod& pod, View& view,
                               Candidates& candidates) {
    std::array<HostSet*, DeviceVerdict::kKinds> by_verdict{};
    HostSet& scratch = view.sets().any();
    claimant.survey(candidates.judged(), [&](const HostSet& hosts, const auto& survey) {
      for (std::size_t kind = 1; kind < by_verdict.size(); ++kind) {
        if (!hosts.intersects(survey.hosts[kind])) continue;
        if (by_verdict[kind] == nullptr) by_verdict[kind] = &view.sets().empty();
        scratch = hosts;
        scratch &= survey.hosts[kind];
        *by_verdict[kind] |= scratch;
      }
    });
    const auto with = [&](VerdictKind kind) { return by_verdict[static_cast<std::size_t>(kind)]; };
    // Only a node that has passed the other filters gets far enough to go wrong.
    std::optional<HostId> culprit;
    for (const VerdictKind kind : {VerdictKind::kUnsupported, VerdictKind::kError}) {
      if (culprit || with(kind) == nullptr || !with(kind)->intersects(candidates.remaining())) {
        continue;
      }
      scratch = candidates.remaining();
      scratch &= *with(kind);
      culprit = *scratch.begin();
    }
    constexpr auto kCauses = std::to_array<std::pair<VerdictKind, const Cause*>>(
        {{VerdictKind::kNoDevices, &kNoDevices},
         {VerdictKind::kError, &kNoDevices},
         {VerdictKind::kUnsupported, &kNoDevices},
         {VerdictKind::kInvalidPools, &kInvalidPools},
         {VerdictKind::kOverlooked, &kOverlooked},
         {VerdictKind::kTooHard, &kTooHard}});
    for (const auto& [kind, cause] : kCauses) {
      if (with(kind) != nullptr) candidates.reject(*with(kind), {cause});
    }
    if (!culprit) return;
    DeviceVerdict verdict =
        claimant.allocate(extended_claim_on(view.cluster(), pod, *culprit).spec, *culprit);
    candidates.refuse(
        std::move(verdict.error), kAnyChange,
        verdict.kind == VerdictKind::kError ? Refusal::Kind::kError : Refusal::Kind::kUnsupported);
  }

  // A nomination holds no devices. A group would never start if others took those that it waits
  // for.
  static void spare_promised(const Pod& pod, const Cluster& cluster, Candidates& candidates) {
    const auto keeps_devices = [&](PodId id) {
      const Pod& other = cluster.pod(id);
      return !other.spec->group.empty() && other.priority >= pod.priority &&
             other.group_id() != pod.group_id() && asks_for_devices(cluster, other);
    };
    candidates.narrow({&kKeptForGroup}, [&](HostSet& hosts) {
      for (const HostId host : cluster.promised()) {
        if (std::ranges::any_of(cluster.nominees_on(host), keeps_devices)) hosts.erase(host);
      }
    });
  }

  static void limit_by_devices(const DeviceClaimSpec& claim, View& view, const HostSet& hosts,
                               std::span<std::int32_t> most) {
    for (const DeviceRequest& request : claim.requests) {
      const DeviceOption& option = request.options.front();
      if (request.has_alternatives() || option.is_admin || option.count.value_or(0) == 0) continue;
      const FreeDevices free(view.cluster(), view.devices(), option);
      for (const HostId host : hosts) {
        std::int32_t& replicas = most[index(host)];
        if (replicas == 0) continue;
        replicas = static_cast<std::int32_t>(
            std::min<std::int64_t>(replicas, free.on(host) / *option.count));
      }
    }
  }

  // One that no other pod uses, and that alone has cost the pod a node. Null if there is none.
  static const ResourceClaim* claim_to_free(const Claimant& claimant, const Pod& pod, View& view,
                                            std::span<const Rejection> rejections) {
    HostSet& reached = view.sets().copy(view.cluster().nodes());
    for (const auto& [reason, hosts] : rejections) {
      if (reason.cause != &kAllocatedElsewhere) {
        reached -= hosts;
        continue;
      }
      const ResourceClaim* claim = claimant.found().claims[reason.which];
      if (claim->has_no_consumer_but(pod) && hosts.intersects(reached)) return claim;
    }
    return nullptr;
  }

  Remark without_claims() const {
    return {features_.says_no_claims_to_deallocate ? "no new claims to deallocate" : ""};
  }
  bool has_failed(const ResourceClaim& claim) const {
    return features_.binding_conditions && claim.readiness == ResourceClaim::Readiness::kFailed;
  }
  std::chrono::seconds patience_for(const ResourceClaim& claim) const {
    const bool waits =
        features_.binding_conditions && claim.readiness == ResourceClaim::Readiness::kWaiting;
    return waits ? patience_ : std::chrono::seconds();
  }

  Features features_;
  std::chrono::seconds patience_{};
};

}  // namespace

extern const RuleInfo kDynamicResources("DynamicResources", "",
                                        kPreEnqueue | kPreFilter | kFilter | kPostFilter | kScore |
                                            kReserve | kPreBind,
                                        2, Depends::kOnObjects, make_rule<DynamicResources>,
                                        &Features::dynamic_resources);

}  // namespace berth::kube
