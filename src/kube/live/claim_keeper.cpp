#include "kube/live/claim_keeper.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

// Two are enough for one pod. The rest are for conflicts and lost answers.
constexpr int kMostClaimWrites = 6;
// As long as an API server works on one request.
constexpr Clock::duration kLongestWrite = 1min;
// For the watch to show a write that has been answered.
constexpr Clock::duration kWatchPatience = 10s;

// The server may have dropped fields for which it lacks a gate.
bool has_same_devices(const DeviceAllocation& a, const DeviceAllocation& b) {
  return std::ranges::equal(a.devices, b.devices, [](const auto& one, const auto& other) {
    return one.request == other.request && one.id == other.id;
  });
}

// What a new version means for those who count on the claim as it was. Empty if it changes nothing.
std::string upset_by(const ResourceClaim& was, const ResourceClaim* now, bool is_draft) {
  if (now == nullptr) return "it has been deleted";
  if (was.is_new ? now->owner != was.owner || now->spec != was.spec : now->uid != was.uid) {
    return "another claim has taken its name";
  }
  if (now->deleting) return "it is being deleted";
  if (!now->allocation) return is_draft ? "" : "it has lost its devices";
  const bool is_same = was.allocation && has_same_devices(*was.allocation, *now->allocation);
  return is_same ? "" : "it has been given other devices";
}

}  // namespace

std::string clash_of_devices(const Cluster& cluster, const Name& claim,
                             const DeviceAllocation& allocation) {
  for (const AllocatedDevice& device : allocation.devices) {
    if (device.is_admin) continue;
    for (const auto& other : cluster.device_ledger().holdings_in(device.id.pool_key())) {
      if (other.device != device.id.device || other.claim == claim) continue;
      if (other.is_share && device.is_share) continue;
      return fmt::format("device {} has also been given to {}", device.id.str(), other.claim.str());
    }
  }
  return "";
}

bool book_claim(Cluster& cluster, const Name& name, const ResourceClaim* claim) {
  const auto* old = cluster.catalog().find<ResourceClaim>(name);
  const bool frees = old != nullptr && old->allocation &&
                     (claim == nullptr || !claim->allocation ||
                      !has_same_devices(*old->allocation, *claim->allocation));
  if (claim != nullptr) {
    cluster.put(*claim);
  } else {
    cluster.erase(ResourceClaim{.name = name});
  }
  return frees;
}

void ClaimKeeper::propose(ResourceClaim draft) {
  allocation_ = allocation_json(draft, post_.cluster);
  draft.consumers.clear();
  draft_ = std::move(draft);
}

void ClaimKeeper::join(Consumer pod) {
  std::erase(leavers_, pod);
  is_unwanted_ = false;
  users_.push_back({std::move(pod)});
  advance();
}

void ClaimKeeper::leave(const std::string& uid, bool takes_back) {
  for (const User& user : users_) {
    if (takes_back && user.pod.uid == uid) leavers_.push_back(user.pod);
  }
  std::erase_if(users_, [&](const User& user) { return user.pod.uid == uid; });
  book();
  advance();
}

void ClaimKeeper::give_up(Consumer pod) {
  if (std::ranges::count(leavers_, pod) == 0) leavers_.push_back(std::move(pod));
  is_unwanted_ = true;
  advance();
}

void ClaimKeeper::stand_down() {
  users_.clear();
  leavers_.clear();
  round_.undoing.reset();
  if (flight_) flight_->before.undoing.reset();
  book();
}

void ClaimKeeper::see(std::optional<StoredClaim> stored) {
  if (stored && stored_ && stored->version == stored_->version) return;
  const ResourceClaim* const claim = stored ? &stored->claim : nullptr;
  if (const auto* was = post_.cluster.catalog().find<ResourceClaim>(name_)) {
    const std::string upset = upset_by(*was, claim, draft_.has_value());
    fail_users(upset);
    if (!upset.empty() || claim->allocation) draft_.reset();
    if (!upset.empty()) is_unwanted_ = false;
  }
  stored_ = std::move(stored);
  round_ = {};
  ++rounds_;
  may_land_until_ = {};
  book();
  advance();
}

void ClaimKeeper::book() {
  if (users_.empty() && !round_.may_allocate) draft_.reset();
  std::optional<ResourceClaim> claim = stored_ ? stored_->claim : draft_;
  if (draft_) {
    claim->allocation = draft_->allocation;
    claim->readiness = draft_->readiness;
    claim->is_protected = true;
  }
  if (claim && claim->allocation) {
    std::ranges::copy(unreserved_users(), std::back_inserter(claim->consumers));
  }
  if (book_claim(post_.cluster, name_, claim ? &*claim : nullptr)) post_.freed();
}

bool ClaimKeeper::is_stored_for(const std::string& uid) const {
  return stored_ && std::ranges::count(stored_->claim.consumers, uid, &Consumer::uid) != 0;
}

std::vector<Consumer> ClaimKeeper::unreserved_users() const {
  std::vector<Consumer> pods;
  for (const User& user : users_) {
    if (user.failure.empty() && !is_stored_for(user.pod.uid)) pods.push_back(user.pod);
  }
  return pods;
}

std::vector<Consumer> ClaimKeeper::reserved_leavers() const {
  std::vector<Consumer> pods = leavers_;
  std::erase_if(pods, [&](const Consumer& pod) { return !is_stored_for(pod.uid); });
  return pods;
}

ClaimKeeper::Step ClaimKeeper::next_step() const {
  using enum Step;
  const bool is_wanted = !unreserved_users().empty();
  if (!stored_) return is_wanted && draft_ ? kCreate : kNone;
  const ResourceClaim& claim = stored_->claim;
  if (claim.allocation) {
    if (is_wanted) return kAddConsumers;
    if (leavers_.empty()) return kNone;
    // As the claim controller does when the last consumer goes.
    const std::size_t leaving = reserved_leavers().size();
    const bool is_unused = users_.empty() && claim.consumers.size() == leaving;
    if (is_unused && (is_unwanted_ || (leaving != 0 && claim.is_protected))) return kDeallocate;
    return leaving != 0 ? kDropConsumers : kNone;
  }
  if (is_wanted && draft_) return claim.is_protected ? kAllocate : kProtect;
  if (!users_.empty() || (leavers_.empty() && !round_.may_allocate)) return kNone;
  // This also brings about the later version that settles an allocation in doubt.
  if (claim.is_protected) return kUnprotect;
  const bool is_own = claim.is_of_extended_resources && claim.owner &&
                      std::ranges::count(leavers_, *claim.owner) != 0;
  return is_own && !claim.deleting ? kDelete : kNone;
}

ClaimWrite ClaimKeeper::write_for(Step step) const {
  using enum Step;
  const std::string_view api = post_.api;
  if (step == kCreate) return create_claim(api, *draft_);
  if (step == kProtect || step == kUnprotect) return protect_claim(api, *stored_, step == kProtect);
  if (step == kAllocate) return allocate_claim(api, *stored_, allocation_, unreserved_users());
  if (step == kAddConsumers) return change_consumers(api, *stored_, unreserved_users(), {});
  if (step == kDropConsumers) return change_consumers(api, *stored_, {}, reserved_leavers());
  return step == kDeallocate ? deallocate_claim(api, *stored_) : delete_claim(api, *stored_);
}

void ClaimKeeper::advance() {
  if (flight_ || !post_.may_write || post_.now() < round_.paused_until) return;
  if (!round_.undoing && next_step() == Step::kNone) return;
  flight_ = {.round = rounds_, .before = round_, .landed_until = may_land_until_};
  post_.outbox.post(Outbox::Lane::kPlacement,
                    {[self = shared_from_this()] { return self->compose(); },
                     [self = shared_from_this()](const auto& answer) { self->follow_up(answer); }});
}

// Another scheduler has bound them, and they need what they have.
void ClaimKeeper::drop_bound_leavers() {
  const auto dropped = std::erase_if(leavers_, [&](const Consumer& leaver) {
    const std::optional<PodId> id = post_.cluster.pods().find(name_.ns, leaver.name);
    if (!id) return false;
    const Pod& pod = post_.cluster.pod(*id);
    return pod.uid == leaver.uid && !pod.node.empty() && !pod.assumed;
  });
  if (dropped != 0) round_.undoing.reset();
}

std::optional<Call> ClaimKeeper::compose() {
  drop_bound_leavers();
  if (draft_) fail_users(clash_of_devices(post_.cluster, name_, *draft_->allocation));
  for (User& user : users_) {
    const bool is_waiting = user.failure.empty() && confirmed_for(user.pod.uid) == nullptr;
    if (is_waiting && ++user.writes > kMostClaimWrites) user.failure = "no write to it has lasted";
  }
  const Step step = next_step();
  if (!round_.undoing && step == Step::kNone) {
    flight_.reset();
    return std::nullopt;
  }
  const ClaimWrite write = round_.undoing ? *round_.undoing : write_for(step);
  flight_ = {rounds_, round_, may_land_until_, write.sequel};
  may_land_until_ = post_.now() + kLongestWrite;
  if (!round_.undoing && step == Step::kAllocate) round_.may_allocate = true;
  if (step >= Step::kDropConsumers) round_.undoing = write;
  return write.call;
}

void ClaimKeeper::follow_up(const http::Response& response) {
  if (!flight_->sequel || !succeeded(response)) return conclude(response);
  try {
    Call call = std::exchange(flight_->sequel, nullptr)(response.body);
    post_.outbox.post(Outbox::Lane::kPlacement, {[call = std::move(call)] { return call; },
                                                 [self = shared_from_this()](const auto& answer) {
                                                   self->conclude(answer);
                                                 }});
  } catch (const InputError& error) {
    conclude({0, {}, error.what()});
  }
}

void ClaimKeeper::conclude(const http::Response& response) {
  const Flight flight = *std::exchange(flight_, std::nullopt);
  if (flight.round != rounds_) return advance();
  // A conflict may be with this very write, which a transport has sent twice.
  const bool is_outdated = response.status == 409 || (response.status == 404 && stored_);
  if (succeeded(response) || is_outdated) {
    round_.paused_until = post_.now() + kWatchPatience;
    return;
  }
  const std::string complaint = complaint_of(response);
  const bool is_refused = response.status / 100 == 4;
  const bool was_undoing = round_.undoing.has_value();
  if (is_refused) {
    round_ = flight.before;
    may_land_until_ = flight.landed_until;
  }
  if (was_undoing && (is_refused || round_.unanswered == 0)) {
    log(LogLevel::kWarning,
        fmt::format("cannot take back ResourceClaim {}: {}", name_.str(), complaint));
    if (is_refused) leavers_.clear();
  }
  for (User& user : users_) {
    const bool is_waiting = user.failure.empty() && confirmed_for(user.pod.uid) == nullptr;
    if (is_waiting && (is_refused || user.writes >= kMostClaimWrites)) user.failure = complaint;
  }
  if (!is_refused || round_.may_allocate || round_.undoing) {
    round_.paused_until = post_.now() + 250ms * (1 << std::min(round_.unanswered++, 6));
  }
  book();
}

void ClaimKeeper::fail_users(const std::string& why) {
  for (User& user : users_) {
    if (user.failure.empty()) user.failure = why;
  }
}

const std::string& ClaimKeeper::failure_of(const std::string& uid) const {
  return std::ranges::find_if(users_, [&](const User& user) { return user.pod.uid == uid; })
      ->failure;
}

const ResourceClaim* ClaimKeeper::confirmed_for(const std::string& uid) const {
  const bool is_confirmed = is_stored_for(uid) && stored_->claim.allocation && !round_.undoing;
  return is_confirmed ? &stored_->claim : nullptr;
}

bool ClaimKeeper::is_idle() const {
  return !flight_ && users_.empty() && !round_.may_allocate && !round_.undoing &&
         post_.now() >= round_.paused_until && next_step() == Step::kNone;
}

}  // namespace berth::kube
