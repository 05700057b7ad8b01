#include "kube/live/volume_binder.h"

#include <fmt/core.h>

namespace berth::kube {
namespace {

bool is_marked(const Object& object) {
  const auto* volume = std::get_if<Volume>(&object);
  return volume != nullptr ? !volume->claim.name.empty()
                           : !std::get<Claim>(object).selected_node.empty();
}

}  // namespace

std::optional<VolumeBinder::Mark> VolumeBinder::mark_of(const Reservation& reservation,
                                                        const Symbol& node) {
  if (const auto* claim = std::get_if<Claim>(&reservation.after)) {
    return Mark{claim->name, claim->uid, {}, node};
  }
  const auto* volume = std::get_if<Volume>(&reservation.after);
  if (volume == nullptr) return std::nullopt;
  return Mark{volume->claim, volume->claim_uid, volume->name.name, node};
}

bool VolumeBinder::start(const PendingPod& pending, std::vector<Reservation>& reservations) {
  if (reservations.empty()) return false;
  const auto wait = std::make_shared<Wait>();
  std::erase_if(reservations, [&](const Reservation& reservation) {
    const std::optional<Mark> mark = mark_of(reservation, pending.node);
    if (!mark) return false;
    wait->marks.push_back(*mark);
    wait->deadline = now_() + reservation.patience;
    wait->plugin = reservation.plugin->name();
    if (!is_marked(reservation.before)) unconfirmed_[mark->target()] = {*mark, reservation.before};
    if (const auto found = unconfirmed_.find(mark->target()); found != unconfirmed_.end()) {
      ++found->second.users;
    }
    write(wait, *mark);
    return true;
  });
  if (wait->marks.empty()) return false;
  waits_[pending.id] = wait;
  return true;
}

// It reads first, and writes over that version only, so it never takes what another has taken.
void VolumeBinder::write(const std::shared_ptr<Wait>& wait, const Mark& mark) {
  const std::weak_ptr<Wait> weak = wait;
  const auto while_waiting = [weak](const Call& call) {
    return [=] { return weak.expired() ? std::nullopt : std::optional(call); };
  };
  const auto fail = [weak](const std::string& why) {
    if (const std::shared_ptr<Wait> still = weak.lock()) still->failure = why;
  };
  const auto written = [=](const http::Response& response) {
    if (!succeeded(response)) fail(complaint_of(response));
  };
  const auto read = [=, this](const http::Response& response) {
    if (!succeeded(response)) return fail(complaint_of(response));
    try {
      JsonParser parser;
      if (const std::optional<Call> call = call_for(mark, parser.parse(response.body))) {
        outbox_.post(Outbox::Lane::kPlacement, {while_waiting(*call), written});
      }
    } catch (const InputError& error) {
      fail(error.what());
    }
  };
  const Call get{.path = mark.volume.empty() ? claim_path(mark.claim) : volume_path(mark.volume)};
  outbox_.post(Outbox::Lane::kPlacement, {while_waiting(get), read});
}

// nullopt if the object has a mark already. Whose it is, the watch will say.
std::optional<Call> VolumeBinder::call_for(const Mark& mark, Value object) {
  const auto& [claim, claim_uid, volume, node] = mark;
  const Value metadata = object["metadata"];
  const std::string_view version = metadata["resourceVersion"].string();
  if (!volume.empty()) {
    if (object["spec"]["claimRef"]) return std::nullopt;
    return reserve_call(volume, version, claim, claim_uid);
  }
  if (metadata["annotations"][kSelectedNode] || claim_uid != metadata["uid"].string()) {
    return std::nullopt;
  }
  return select_node_call(claim, version, node);
}

bool VolumeBinder::cancel(const PendingPod& pending) {
  const auto entry = waits_.extract(pending.id);
  if (!entry) return false;
  for (const Mark& mark : entry.mapped()->marks) {
    const auto found = unconfirmed_.find(mark.target());
    if (found == unconfirmed_.end() || --found->second.users > 0) continue;
    cluster_.put(std::move(found->second.unmarked));
    unconfirmed_.erase(found);
  }
  return true;
}

void VolumeBinder::amend(Object& object, bool gone) {
  auto* const volume = std::get_if<Volume>(&object);
  auto* const claim = std::get_if<Claim>(&object);
  if (volume == nullptr && claim == nullptr) return;
  const auto found = unconfirmed_.find(volume != nullptr ? volume->name : claim->name);
  if (found == unconfirmed_.end()) return;
  const Mark& mark = found->second.mark;
  if (gone || is_marked(object) || (claim != nullptr && claim->uid != mark.claim_uid)) {
    unconfirmed_.erase(found);
    return;
  }
  found->second.unmarked = object;
  if (claim != nullptr) {
    claim->selected_node = mark.node;
  } else {
    volume->claim = mark.claim;
    volume->claim_uid = mark.claim_uid;
  }
}

// Sets `failure` if the claim never will be.
bool VolumeBinder::is_bound(const Mark& mark, std::optional<std::string>& failure) const {
  const auto fail = [&](std::string_view why) {
    failure = fmt::format("claim \"{}\": {}", mark.claim.name.str(), why);
    return false;
  };
  const Catalog& catalog = cluster_.catalog();
  const std::optional<HostId> host = cluster_.find_node(mark.node);
  const auto* claim = catalog.find<Claim>(mark.claim);
  if (!host) return fail("its node has gone");
  if (claim == nullptr || claim->uid != mark.claim_uid) return fail("it has been deleted");
  if (claim->bound) {
    const auto* volume = catalog.find<Volume>(claim->volume);
    if (volume == nullptr) return false;
    const std::optional<NodeSelector>& affinity =
        affinity_of(*volume, catalog.find<CsiNode>(mark.node));
    if (!affinity || matches(*affinity, cluster_.node(*host))) return true;
    return fail("its volume cannot be reached from the node");
  }
  if (mark.volume.empty()) {
    // A provisioner that cannot serve the node says so by removing the annotation.
    if (claim->selected_node != mark.node) return fail("provisioning failed");
    return false;
  }
  const auto* volume = catalog.find<Volume>(mark.volume);
  if (volume == nullptr || !volume->is_reserved_for(*claim)) return fail("its volume was taken");
  return false;
}

Progress VolumeBinder::progress(const PendingPod& pending) const {
  const auto found = waits_.find(pending.id);
  if (found == waits_.end()) return Progress::done();
  const Wait& wait = *found->second;
  std::optional<std::string> failure = wait.failure;
  bool all_bound = true;
  for (const Mark& mark : wait.marks) all_bound = is_bound(mark, failure) && all_bound;
  if (!all_bound && now_() > wait.deadline) failure = "context deadline exceeded";
  if (failure) return Progress::failed(wait.plugin, "binding volumes: " + *failure);
  return {.is_done = all_bound};
}

}  // namespace berth::kube
