#include "kube/live/queue.h"

namespace berth::kube {

void Queue::add(PodId id, Rank rank) { put(id, {Stage::kActive, rank}); }

void Queue::back_off(PodId id, Rank rank, Time until) { put(id, {Stage::kBackoff, rank, until}); }

void Queue::park(PodId id, Rank rank, Time earliest, Changes awaited) {
  put(id, {Stage::kUnschedulable, rank, earliest, awaited});
}

void Queue::gate(PodId id, Rank rank) { put(id, {Stage::kGated, rank}); }

void Queue::put(PodId id, Place place) {
  remove(id);
  place.arrival = arrivals_++;
  if (place.stage == Stage::kActive) {
    active_.emplace(place.rank, place.arrival, id);
  } else if (place.stage != Stage::kGated) {
    timed_.emplace(place.due(), id);
  }
  if (place.stage == Stage::kUnschedulable) parked_[place.awaited].insert(id);
  ++counts_[static_cast<std::size_t>(place.stage)];
  places_.emplace(id, place);
}

void Queue::remove(PodId id) {
  const auto found = places_.find(id);
  if (found == places_.end()) return;
  const Place& place = found->second;
  active_.erase({place.rank, place.arrival, id});
  timed_.erase({place.due(), id});
  parked_[place.awaited].erase(id);
  --counts_[static_cast<std::size_t>(place.stage)];
  places_.erase(found);
}

void Queue::notice(Changes changes) {
  for (std::size_t awaited = 0; awaited < parked_.size(); ++awaited) {
    while ((awaited & changes) != 0 && !parked_[awaited].empty()) wake(*parked_[awaited].begin());
  }
}

void Queue::wake(PodId id) {
  const auto found = places_.find(id);
  if (found == places_.end()) return;
  const Place place = found->second;
  if (place.stage == Stage::kGated) add(id, place.rank);
  if (place.stage == Stage::kUnschedulable) back_off(id, place.rank, place.earliest);
}

std::optional<PodId> Queue::pop(Time now) {
  while (!timed_.empty() && timed_.begin()->first <= now) {
    const PodId id = timed_.begin()->second;
    add(id, places_.at(id).rank);
  }
  if (active_.empty()) return std::nullopt;
  const PodId id = std::get<PodId>(*active_.begin());
  remove(id);
  return id;
}

}  // namespace berth::kube
