#include "kube/live/queue.h"

namespace berth::kube {

void Queue::add(PodId id, Rank rank) { put(id, {Stage::kActive, rank}); }

void Queue::back_off(PodId id, Rank rank, Time until) { put(id, {Stage::kBackoff, rank, until}); }

void Queue::park(PodId id, Rank rank, Time earliest, Changes awaited) {
  put(id, {Stage::kUnschedulable, rank, earliest, awaited});
}

void Queue::gate(PodId id, Rank rank) { put(id, {Stage::kGated, rank}); }

Queue::Ticket Queue::ticket_of(PodId id, const Place& place) {
  return {place.rank.order, place.rank.created, place.arrival, id};
}

void Queue::put(PodId id, Place place) {
  remove(id);
  place.arrival = arrivals_++;
  if (place.stage == Stage::kActive) {
    active_[place.rank.needs].insert(ticket_of(id, place));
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
  active_[place.rank.needs].erase(ticket_of(id, place));
  timed_.erase({place.due(), id});
  parked_[place.awaited].erase(id);
  --counts_[static_cast<std::size_t>(place.stage)];
  places_.erase(found);
}

void Queue::rerank(PodId id, Rank rank) {
  const auto found = places_.find(id);
  if (found == places_.end()) return;
  Place place = found->second;
  place.rank = rank;
  put(id, place);
}

void Queue::notice(Changes changes) {
  if (changes != 0) ++notices_;
  for (std::size_t awaited = 0; awaited < parked_.size(); ++awaited) {
    while ((awaited & changes) != 0 && !parked_[awaited].empty()) wake(*parked_[awaited].begin());
  }
}

void Queue::notice_unknown() {
  ++notices_;
  while (!parked_[kAnyChange].empty()) wake(*parked_[kAnyChange].begin());
}

void Queue::wake(PodId id) {
  const auto found = places_.find(id);
  if (found == places_.end()) return;
  const Place place = found->second;
  if (place.stage == Stage::kGated) add(id, place.rank);
  if (place.stage == Stage::kUnschedulable) back_off(id, place.rank, place.earliest);
}

std::optional<PodId> Queue::pop(Time now, Turns taken) {
  while (!timed_.empty() && timed_.begin()->first <= now) {
    const PodId id = timed_.begin()->second;
    add(id, places_.at(id).rank);
  }
  const Ticket* first = nullptr;
  for (const auto& [needs, tickets] : active_) {
    if ((needs & taken) != 0 || tickets.empty()) continue;
    if (first == nullptr || *tickets.begin() < *first) first = &*tickets.begin();
  }
  if (first == nullptr) return std::nullopt;
  const PodId id = std::get<PodId>(*first);
  remove(id);
  return id;
}

}  // namespace berth::kube
