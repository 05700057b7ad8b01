#include "kube/live/history.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

std::pair<std::size_t, Name> kind_and_name(const Decoded& decoded) {
  if (const Pod* pod = std::get_if<Pod>(&decoded)) return {0, {pod->ns, Symbol(pod->name)}};
  if (const Node* node = std::get_if<Node>(&decoded)) return {1, {{}, node->name}};
  const auto& object = std::get<Object>(decoded);
  return {2 + object.index(), key_of(object)};
}

// All that other pods can notice of a pod.
auto presence_of(const Update& update) {
  static const Pod kAbsent;
  const Pod& stated = std::get<Pod>(update.object);
  const bool counts =
      stated.holds_room() || (stated.is_waiting() && !stated.nominated_node.empty());
  const Pod& pod = counts && !update.gone ? stated : kAbsent;
  return std::tuple(pod.node, pod.node.empty() ? pod.nominated_node : Symbol(), pod.labels,
                    pod.spec, pod.is_terminating());
}

const ResourceClaim* device_claim_in(const Update& update) {
  return update.gone ? nullptr : std::get_if<ResourceClaim>(std::get_if<Object>(&update.object));
}

std::string newcomer_in(const Update& before, const Update& after) {
  const ResourceClaim* old = device_claim_in(before);
  const ResourceClaim* fresh = device_claim_in(after);
  if (fresh == nullptr || fresh->consumers.empty()) return "";
  const Consumer& last = fresh->consumers.back();
  return old != nullptr && std::ranges::count(old->consumers, last) != 0 ? "" : last.uid;
}

// Whether a pod might get another node after the change.
bool bears_on_decisions(const Update& before, const Update& after) {
  if (std::holds_alternative<Pod>(after.object)) return presence_of(before) != presence_of(after);
  const Object* object = std::get_if<Object>(&after.object);
  if (object != nullptr && std::holds_alternative<DisruptionBudget>(*object)) return false;
  if (before.gone || after.gone) return before.gone != after.gone;
  if (const auto* workload = std::get_if<Workload>(object)) {
    return workload->selector != std::get<Workload>(std::get<Object>(before.object)).selector;
  }
  if (const ResourceClaim* claim = device_claim_in(after)) {
    ResourceClaim old = *device_claim_in(before);
    old.is_protected = claim->is_protected;
    return old != *claim;
  }
  return before.object != after.object;
}

bool concerns(const Update& update, const Pod& pod, const Cluster& books) {
  const Object* object = std::get_if<Object>(&update.object);
  if (object == nullptr || std::holds_alternative<Namespace>(*object)) return true;
  if (std::holds_alternative<Service>(*object) || std::holds_alternative<Workload>(*object)) {
    return key_of(*object).ns == pod.ns;
  }
  if (std::holds_alternative<DeviceClass>(*object)) return true;
  if (std::holds_alternative<ResourceSlice>(*object) ||
      std::holds_alternative<DeviceTaintRule>(*object) ||
      std::holds_alternative<ResourceClaim>(*object)) {
    return asks_for_devices(books, pod);
  }
  return !pod.spec->mounts.empty();
}

}  // namespace

void History::add(Update update, Clock::time_point time, const std::optional<Attempt>& attempt) {
  const Key key = kind_and_name(update.object);
  auto track = tracks_.find(key);
  if (track == tracks_.end()) {
    Update before = in_books(update);
    if (!attempt && !bears_on_decisions(before, update)) return apply(std::move(update), books_);
    track = tracks_.emplace(key, Track{std::move(before)}).first;
  } else if (Version& last = *track->second.versions.back();
             !attempt && !bears_on_decisions(last.update, update)) {
    last.update = std::move(update);
    return show(track->second);
  }
  std::vector<Version*>& own = track->second.versions;
  std::string newcomer =
      newcomer_in(own.empty() ? track->second.before : own.back()->update, update);
  versions_.push_back({std::move(update), time, attempt, track, false, std::move(newcomer)});
  own.push_back(&versions_.back());
}

void History::forget(Clock::time_point before) {
  for (; !versions_.empty() && versions_.front().time < before; versions_.pop_front()) {
    Version& oldest = versions_.front();
    see(oldest, true);
    Track& track = oldest.track->second;
    track.before = std::move(oldest.update);
    track.versions.erase(track.versions.begin());
    if (track.shown == &oldest) track.shown = nullptr;
    if (track.versions.empty()) tracks_.erase(oldest.track);
  }
  start_ = std::max(start_, before);
}

Update History::in_books(const Update& like) const {
  if (const Pod* pod = std::get_if<Pod>(&like.object)) {
    if (const auto id = books_.pods().find(pod->ns, pod->name)) return {books_.pod(*id)};
  } else if (const Node* node = std::get_if<Node>(&like.object)) {
    if (const auto host = books_.find_node(node->name)) return {books_.node(*host)};
  } else {
    const auto& object = std::get<Object>(like.object);
    const auto find = [&]<typename T>(const T&) -> Update {
      const T* found = books_.catalog().find<T>(key_of(object));
      return {found != nullptr ? Object(*found) : object, found == nullptr};
    };
    return std::visit(find, object);
  }
  return {like.object, true};
}

void History::see(Version& version, bool is_seen) {
  if (std::exchange(version.is_seen, is_seen) == is_seen) return;
  Track& track = version.track->second;
  const Version* last = nullptr;
  for (const Version* each : track.versions) {
    if (each->is_seen) last = each;
  }
  if (std::exchange(track.shown, last) != last) show(track);
}

void History::show(const Track& track) {
  apply(track.shown != nullptr ? track.shown->update : track.before, books_);
}

History::Replay::Replay(History& history, const Pod& pod, const Attempt& attempt)
    : history_(history),
      own_track_(history.tracks_.at(kind_and_name(pod))),
      landed_(attempt.landed),
      pod_(history.books_.put(pod)) {
  const absl::flat_hash_set<const Version*> aside = set_claims_aside(pod, attempt);
  std::map<std::size_t, std::vector<Version*>> by_watch;
  for (Version& version : history.versions_) {
    const auto& [key, track] = *version.track;
    if (&track == &own_track_ || aside.contains(&version)) continue;
    if (const std::optional<Attempt>& other = version.attempt) {
      if (other->precedes(attempt) || attempt.precedes(*other)) {
        history.see(version, other->precedes(attempt));
      } else {
        runs_.push_back({&version});
      }
      continue;
    }
    // The binding itself has come by the watch of pods, after all that the scheduler had seen
    // there.
    const bool is_pod = std::holds_alternative<Pod>(version.update.object);
    const Clock::time_point latest = is_pod ? attempt.landed : attempt.landed + kLag;
    if (version.time + kLag >= attempt.earliest && version.time < latest &&
        concerns(version.update, pod, history.books_)) {
      by_watch[key.first].push_back(&version);
    } else {
      history.see(version, version.time < attempt.landed);
    }
  }
  for (auto& [kind, run] : by_watch) runs_.push_back(std::move(run));
}

// A scheduler counts a pod's devices from the moment of its decision, however long the writes take.
// So a claim's reservation is seen together with its pod's node, and never in that pod's own
// attempt. Returns the versions that this accounts for.
absl::flat_hash_set<const History::Version*> History::Replay::set_claims_aside(
    const Pod& pod, const Attempt& attempt) {
  absl::flat_hash_set<const Version*> aside;
  if (!asks_for_devices(history_.books_, pod)) return aside;
  absl::flat_hash_map<std::string_view, const Version*> placings;
  for (const Version& version : history_.versions_) {
    const Pod* placed = std::get_if<Pod>(&version.update.object);
    if (version.attempt && !placed->node.empty()) placings.emplace(placed->uid, &version);
  }
  const auto own = placings.find(pod.uid);
  const bool is_placed = own != placings.end() && own->second->time <= attempt.landed;
  absl::flat_hash_set<const Track*> hidden;
  for (Version& version : history_.versions_) {
    const Track* track = &version.track->second;
    const ResourceClaim* claim = device_claim_in(version.update);
    const bool is_made_for_it = claim != nullptr && claim->is_of_extended_resources &&
                                claim->owner && claim->owner->is(pod);
    if (is_placed && (is_made_for_it || version.newcomer == pod.uid)) hidden.insert(track);
    const auto placing = placings.find(version.newcomer);
    if (hidden.contains(track) && (is_made_for_it || version.time + kLag >= attempt.earliest)) {
      history_.see(version, false);
    } else if (placing != placings.end() && placing != own) {
      allocations_.emplace_back(&version, placing->second);
    } else {
      hidden.erase(track);
      continue;
    }
    aside.insert(&version);
  }
  return aside;
}

bool History::Replay::has_at_most(std::size_t states) const {
  for (const std::vector<Version*>& run : runs_) states /= run.size() + 1;
  return states != 0;
}

std::vector<History::Replay::State> History::Replay::states(std::size_t most) const {
  std::vector<State> all;
  if (has_at_most(most)) {
    all.emplace_back(runs_.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const std::size_t others = all.size();
      for (std::size_t i = 0; i < others * runs_[run].size(); ++i) {
        State next = all[i];
        ++next[run];
        all.push_back(std::move(next));
      }
    }
    return all;
  }
  // The news that is nearest to the attempt's own is the most likely to have changed places with
  // it.
  std::vector<std::pair<const Version*, std::size_t>> news;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (const Version* version : runs_[run]) news.emplace_back(version, run);
  }
  std::ranges::sort(news, {},
                    [&](const auto& each) { return std::chrono::abs(each.first->time - landed_); });
  const State likely = likeliest();
  for (const auto& [version, run] : news) {
    if (all.size() + 2 > most) break;
    const bool is_later = version->time > landed_;
    all.push_back(until(version->time + Clock::duration(is_later ? 1 : 0)));
    State alone = likely;
    alone[run] = all.back()[run];
    if (alone != all.back()) all.push_back(std::move(alone));
  }
  return all;
}

void History::Replay::enter(const State& state) {
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (std::size_t i = 0; i < runs_[run].size(); ++i) {
      history_.see(*runs_[run][i], i < state[run]);
    }
  }
  for (const auto& [claim, placing] : allocations_) history_.see(*claim, placing->is_seen);
}

History::Replay::State History::Replay::until(Clock::time_point time) const {
  State state;
  for (const std::vector<Version*>& run : runs_) {
    const auto end = std::ranges::lower_bound(run, time, {}, &Version::time);
    state.push_back(static_cast<std::size_t>(end - run.begin()));
  }
  return state;
}

}  // namespace berth::kube
