#include "kube/live/guard/bookings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/kubelet.h"
#include "kube/client/cluster_watch.h"
#include "kube/model/follow.h"

namespace berth::kube {
namespace {

Name name_of(const Pod& pod) { return {pod.ns, Symbol(pod.name)}; }

void suppose_ended(Cluster& cluster, PodId id) {
  cluster.update(id, [](Pod& pod) { pod.phase = Phase::kFailed; });
}

bool takes_the_same(const Pod& a, const Pod& b) {
  return a.node == b.node && a.spec->host_ports == b.spec->host_ports &&
         a.footprint().requests == b.footprint().requests;
}

// The API server would refuse it, unless the other pod went just then. So all but a plain repeat
// get that refusal now.
Ruling rule_on_taken_name(const Pod& pod, const Pod& other) {
  const bool is_repeat =
      takes_the_same(pod, other) && other.holds_room() && !other.is_terminating();
  if (is_repeat || pod.is_static) return {Ruling::Kind::kAllowed};
  return {.kind = Ruling::Kind::kRefused,
          .refusal = fmt::format("pods \"{}\" already exists", pod.name),
          .is_name_taken = true};
}

std::vector<PodId> copy_of_pods_on(const Cluster& cluster, const Symbol& node) {
  const std::optional<HostId> host = cluster.find_node(node);
  if (!host) return {};
  return {cluster.pods_on(*host).begin(), cluster.pods_on(*host).end()};
}

}  // namespace

const Pod* Bookings::find(const Name& name) const {
  const std::optional<PodId> id = cluster_.pods().find(name.ns, name.name.str());
  return id ? &cluster_.pod(*id) : nullptr;
}

// A mirror pod only shows what its kubelet runs already. berth's own pods are exempt too.
bool Bookings::is_exempt(const Pod& pod) const {
  static const Symbol kApplication{"app.kubernetes.io/name"};
  const Symbol* name = pod.labels->find(kApplication);
  return pod.is_static || (pod.ns == own_namespace_ && name != nullptr && *name == "berth");
}

Ruling Bookings::rule(const RoomRequest& request, const FreshLook& look, Clock::time_point now) {
  using enum FreshLook::Search;
  const Pod* const known = find(request.pod);
  const Pod* stored = known;
  if (look.search == kDone) stored = look.pod ? &*look.pod : nullptr;
  Ruling doubtful{.doubt = Ruling::Doubt::kAboutPod};
  const auto is_asked_for = [&](const Pod* pod) {
    return pod != nullptr && (request.uid.empty() || request.uid == pod->uid);
  };
  Booking booking{.end = now + kLife, .is_binding = !request.created};
  if (request.created) {
    if (known != nullptr && known->uid == request.uid) return {Ruling::Kind::kAllowed};
    if (stored != nullptr && look.search == kNotYet) return doubtful;
    if (stored != nullptr && look.search == kDone) {
      return rule_on_taken_name(*request.created, *stored);
    }
    if (known != nullptr) booking.uid = known->uid;
    return grant(*request.created, request, look, booking);
  }
  if (is_asked_for(stored) && (stored->is_waiting() || stored->assumed)) {
    // It has landed already, or berth itself has assumed it there.
    if (known != nullptr && known->uid == stored->uid && known->node == request.node) {
      return {Ruling::Kind::kAllowed};
    }
    booking.uid = stored->uid;
    return grant(*stored, request, look, booking);
  }
  switch (look.search) {
    case kNotYet: return doubtful;
    // The API server refuses it.
    case kDone: return {Ruling::Kind::kAllowed};
    // That happens in a burst, which is when a binding must not slip through.
    case kBusy: return {Ruling::Kind::kRefused, "berth has yet to see the pod. Try again"};
    case kFailed: break;
  }
  return {};
}

Ruling Bookings::grant(Pod pod, const RoomRequest& request, const FreshLook& look,
                       Booking booking) {
  using enum Ruling::Kind;
  if (pod.failure->reason == kUnreadable) return {kUnchecked};
  follow(cluster_.features(), pod);
  pod.node = request.node;
  pod.phase = Phase::kPending;
  for (auto [next, last] = bookings_.equal_range(request.pod); next != last; ++next) {
    if (!takes_the_same(cluster_.pod(next->second.stand_in), pod)) continue;
    if (!request.is_dry_run) next->second.end = booking.end;
    return {kAllowed};
  }
  Ruling ruling = is_exempt(pod) ? Ruling{kAllowed} : judge(pod, look);
  if (ruling.kind != kRefused && ruling.doubt == Ruling::Doubt::kNone && !request.is_dry_run) {
    book(std::move(pod), std::move(booking));
  }
  return ruling;
}

// The books and the fresh look each have all that was granted, so a yes from either is safe.
Ruling Bookings::judge(const Pod& pod, const FreshLook& look) {
  using enum Ruling::Kind;
  const std::optional<HostId> host = cluster_.find_node(pod.node);
  Ruling ruling{host ? kRefused : kUnchecked};
  if (host) ruling.refusal = refusal_of(pod, nullptr);
  if (host && ruling.refusal.empty()) return {kAllowed};
  if (!look.site) {
    ruling.doubt = Ruling::Doubt::kAboutSite;
    for (const PodId id : copy_of_pods_on(cluster_, pod.node)) {
      if (!cluster_.pod(id).assumed) ruling.residents.push_back(cluster_.pod(id).uid);
    }
    return ruling;
  }
  if (!look.site->node) return {kUnchecked};
  // The books lack the pods that have succeeded.
  for (const Pod& other : look.site->pods) {
    if (other.ns == pod.ns && other.name == pod.name && other.uid != pod.uid &&
        other.is_finished()) {
      return rule_on_taken_name(pod, other);
    }
  }
  std::string refusal = refusal_of(pod, &look);
  return {refusal.empty() ? kAllowed : kRefused, std::move(refusal)};
}

// Empty if the kubelet would take the pod. What berth only supposes is left out: a hold, and the
// room of a pod that it cannot read.
std::string Bookings::refusal_of(const Pod& pod, const FreshLook* look) {
  const Cluster::Trial trial(cluster_);
  if (look != nullptr) take_in(*look, pod);
  const HostId host = *cluster_.find_node(pod.node);
  // Its kubelet has yet to say what it has.
  if (cluster_.node(host).allocatable.empty()) return "";
  if (!cluster_.hold_on(host).empty()) cluster_.set_hold(host, {});
  std::int64_t coming = 0;
  bool has_static_pod = false;
  for (const PodId id : copy_of_pods_on(cluster_, pod.node)) {
    const Pod& other = cluster_.pod(id);
    has_static_pod |= other.is_static;
    const std::string_view name =
        std::string_view(other.name).substr(0, other.name.find(kBookingMark));
    if ((other.ns == pod.ns && name == pod.name) || other.failure->reason == kUnreadable) {
      suppose_ended(cluster_, id);
    } else if (other.assumed) {
      ++coming;
    }
  }
  const std::optional<Verdict> rejection = ask_kubelet(cluster_, pod, host).rejection;
  // A mirror does not show whether a critical pod may displace its static pod.
  if (!rejection || (has_static_pod && rejection->reason == "UnexpectedAdmissionError")) return "";
  constexpr std::string_view kStart = "Pod was rejected: ";
  std::string_view why = trim(rejection->message);
  if (why.starts_with(kStart)) why.remove_prefix(kStart.size());
  return fmt::format(
      "the kubelet of {} would reject the pod with {}: {}{}", pod.node.str(), rejection->reason,
      why,
      coming == 0 ? "" : fmt::format(" (counting {} on the way there)", counted(coming, "pod")));
}

void Bookings::take_in(const FreshLook& look, const Pod& asking) {
  cluster_.put(*look.site->node);
  for (const PodId id : copy_of_pods_on(cluster_, asking.node)) {
    const Pod& pod = cluster_.pod(id);
    if (!pod.assumed && std::ranges::count(look.residents, pod.uid) != 0 &&
        std::ranges::count(look.site->pods, pod.uid, &Pod::uid) == 0) {
      suppose_ended(cluster_, id);
    }
  }
  for (Pod pod : look.site->pods) {
    // It is there now, and must not count twice.
    for (auto [next, last] = bookings_.equal_range(name_of(pod)); next != last; ++next) {
      const Booking& booking = next->second;
      if (booking.is_binding == (booking.uid == pod.uid)) suppose_ended(cluster_, booking.stand_in);
    }
    follow(cluster_.features(), pod);
    const Pod* known = find(name_of(pod));
    if (known == nullptr || known->node != pod.node || known->spec != pod.spec ||
        known->is_finished() != pod.is_finished()) {
      cluster_.put(std::move(pod));
    }
  }
}

void Bookings::book(Pod pod, Booking booking) {
  const Name name = name_of(pod);
  pod.name += fmt::format("{}{}", kBookingMark, ++serial_);
  pod.assumed = true;
  pod.nominated_node = {};
  if (!pod.spec->group.empty()) pod.spec = respec(pod.spec, [](PodSpec& spec) { spec.group = {}; });
  booking.stand_in = cluster_.put(std::move(pod));
  bookings_.emplace(name, std::move(booking));
}

Bookings::Seen Bookings::see(const Pod& pod, bool gone) {
  const Name name = name_of(pod);
  const Pod* const known = find(name);
  const std::string uid = !gone ? pod.uid : known != nullptr ? known->uid : "";
  Seen seen{.is_missed = !gone && pod.holds_room() &&
                         (known == nullptr || known->uid != uid || known->node != pod.node)};
  for (auto [next, last] = bookings_.equal_range(name); next != last;) {
    const Booking& booking = next->second;
    const bool is_settled = booking.is_binding ? uid == booking.uid && (gone || !pod.node.empty())
                                               : !gone && uid != booking.uid;
    if (!is_settled) {
      ++next;
      continue;
    }
    const bool has_landed = !gone && cluster_.pod(booking.stand_in).node == pod.node;
    if (has_landed) seen.is_missed = false;
    // A preemptor there has waited to see what would come of the booking.
    seen.frees_room |= !has_landed || !pod.holds_room() ||
                       !cluster_.nominees_on(*cluster_.host_of(booking.stand_in)).empty();
    cluster_.remove(booking.stand_in);
    next = bookings_.erase(next);
  }
  return seen;
}

bool Bookings::expire(Clock::time_point now) {
  const auto has_ended = [&](const auto& entry) {
    if (now >= entry.second.end) cluster_.remove(entry.second.stand_in);
    return now >= entry.second.end;
  };
  return std::erase_if(bookings_, has_ended) != 0;
}

std::size_t count_overbooked(const Cluster& cluster) {
  const NodeLedger& ledger = cluster.ledger();
  std::size_t count = 0;
  for (const HostId host : cluster.nodes()) {
    const auto is_over = [&](const auto& offer) {
      const auto& [resource, amount] = offer;
      const Sum free = ledger.free(resource, host);
      return free < 0 && free + ledger.get(Account::kAssumed, resource, host) +
                                 cluster.hold_on(host)[resource] <
                             0;
    };
    const Amounts& offers = cluster.node(host).allocatable;
    count += std::any_of(offers.begin(), offers.end(), is_over) ? 1 : 0;
  }
  return count;
}

}  // namespace berth::kube
