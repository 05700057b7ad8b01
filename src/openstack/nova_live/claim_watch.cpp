#include "openstack/nova_live/claim_watch.h"

#include <algorithm>

#include "openstack/nova_live/api_records.h"

namespace berth::nova {
namespace {

constexpr std::chrono::seconds kFirstLook{2};
constexpr std::chrono::seconds kLongestPause{30};
// A task that is stuck for longer is the operator's to end.
constexpr std::chrono::hours kLongestWatch{24};

}  // namespace

void ClaimWatch::watch(Claim claim, std::string node) {
  look_later({std::move(claim), std::move(node)});
}

void ClaimWatch::look_later(Watched watched) {
  const Clock::duration age = Clock::now() - watched.made;
  if (age > kLongestWatch) return;
  watched.due = Clock::now() + std::clamp<Clock::duration>(age / 4, kFirstLook, kLongestPause);
  const std::lock_guard lock(mutex_);
  watched_.push_back(std::move(watched));
}

ClaimWatch::Fate ClaimWatch::fate_of(const Watched& watched) {
  const auto server = find_server(databases_, std::string(watched.claim.server.str()));
  // Only Nova's own servers are known to be unwanted.
  if (!server || server->has_reached(watched.node)) return Fate::kSettled;
  if (server->is_busy()) return Fate::kOpen;
  // To withdraw a claim that is in use would overbook its node, so doubt keeps it.
  return server->has_failed() ? Fate::kUnused : Fate::kSettled;
}

void ClaimWatch::review(
    const std::function<void(std::string_view, std::string_view)>& on_withdrawn) {
  std::vector<Watched> due;
  {
    const std::lock_guard lock(mutex_);
    const auto tail = std::ranges::partition(
        watched_, [now = Clock::now()](const Watched& one) { return one.due > now; });
    std::ranges::move(tail, std::back_inserter(due));
    watched_.erase(tail.begin(), tail.end());
  }
  std::optional<std::string> failure;
  for (Watched& watched : due) {
    try {
      Fate fate = fate_of(watched);
      const auto is_still_unused = [&] { return (fate = fate_of(watched)) == Fate::kUnused; };
      if (fate == Fate::kUnused && withdraw(placement_.client(), watched.claim, is_still_unused)) {
        on_withdrawn(watched.claim.server.str(), watched.node);
      }
      if (fate != Fate::kOpen) continue;
    } catch (const ServerError& error) {
      failure = error.what();
    }
    look_later(std::move(watched));
  }
  if (failure) throw ServerError(*failure);
}

}  // namespace berth::nova
