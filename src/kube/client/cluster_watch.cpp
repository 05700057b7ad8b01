#include "kube/client/cluster_watch.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <random>
#include <thread>

#include "base/intern.h"
#include "base/log.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

Name key_in(Value object) {
  const Value metadata = object["metadata"];
  return {Symbol(metadata["namespace"].string()), Symbol(metadata["name"].string())};
}

Pod unreadable_pod(Value object, const std::string& why) {
  const Name name = key_in(object);
  const std::string_view phase = object["status"]["phase"].string();
  const std::string_view scheduler = object["spec"]["schedulerName"].string();
  PodSpec spec{.scheduler_name = Symbol(scheduler == "default-scheduler" ? "" : scheduler)};
  spec.footprint.requests.at(kPods) = std::numeric_limits<std::int32_t>::max();
  return {.name = name.name.str(),
          .uid = std::string(object["metadata"]["uid"].string()),
          .ns = name.ns,
          .spec = intern(std::move(spec)),
          .node = Symbol(object["spec"]["nodeName"].string()),
          .failure = intern(Verdict{std::string(kUnreadable), why}),
          // So that nothing evicts it for the room that it only seems to hold.
          .priority = Priority{std::numeric_limits<std::int32_t>::max()},
          .phase = phase == "Failed" || phase == "Succeeded" ? Phase::kFailed : Phase::kPending};
}

void note_schedulers_part(Value pod, Update& update) {
  update.version = pod["metadata"]["resourceVersion"].string();
  for (const Value condition : pod["status"]["conditions"].items()) {
    if (condition["type"].string() == "PodScheduled" && condition["status"].string() == "False") {
      update.unscheduled = intern(Verdict{std::string(condition["reason"].string()),
                                          std::string(condition["message"].string())});
      update.observed_generation = condition["observedGeneration"].integer();
      return;
    }
  }
}

// Whether some device would wrongly look free without the object.
bool keeps_devices_off(const Kind& kind, Value object) {
  return kind.name == "DeviceTaintRule" ||
         (kind.name == "ResourceClaim" && object["status"].has("allocation"));
}

// `specimen` is any object of the same kind.
Update removal(Decoded specimen, const Name& name) {
  if (Pod* pod = std::get_if<Pod>(&specimen)) {
    *pod = {.name = name.name.str(), .ns = name.ns};
  } else if (Node* node = std::get_if<Node>(&specimen)) {
    *node = {.name = name.name};
  } else {
    std::visit([&](auto& object) { object.name = name; }, std::get<Object>(specimen));
  }
  return {std::move(specimen), true};
}

}  // namespace

void apply(Update update, Cluster& cluster) {
  if (Pod* pod = std::get_if<Pod>(&update.object)) {
    const std::optional<PodId> id = cluster.pods().find(pod->ns, pod->name);
    if (update.gone && id) cluster.remove(*id);
    if (!update.gone && !(id && cluster.pod(*id) == *pod)) cluster.put(std::move(*pod));
  } else if (Node* node = std::get_if<Node>(&update.object)) {
    const std::optional<HostId> host = cluster.find_node(node->name);
    if (update.gone && host) cluster.remove_node(*host);
    if (!update.gone) cluster.put(std::move(*node));
  } else if (Object* other = std::get_if<Object>(&update.object)) {
    if (update.gone) {
      cluster.erase(*other);
    } else {
      cluster.put(std::move(*other));
    }
  }
}

struct ClusterWatch::Shared {
  ApiClient& client;
  const Options options;
  std::mutex mutex;
  std::vector<Update> updates;
  bool has_news = false;
  std::atomic<bool> wants_groups = false;
};

// Follows one collection.
class ClusterWatch::Follower {
 public:
  Follower(Shared& shared, Collection collection)
      : shared_(shared), collection_(collection), thread_([this] { follow(); }) {}
  ~Follower() { thread_.join(); }

  // These need the shared mutex.
  bool is_listed() const { return listed_; }
  const std::string& trouble() const { return trouble_; }
  bool is_stale() const { return collection_.is_essential() && !trouble_.empty(); }
  void describe(News& news) const {
    Gaps& gaps = news.gaps;
    if (!withheld_.empty()) gaps.add(collection_, withheld_);
    gaps.unknown.insert(gaps.unknown.end(), unknown_.begin(), unknown_.end());
    if (gaps.devices.empty()) gaps.devices = obscurity_;
    if (collection_.kind->name == "ResourceClaim") news.claims_api = api_version_;
    if (is_of_coscheduling() && withheld_.empty()) news.lacked_groups_at = lacked_at_;
  }
  void interrupt(bool for_good) {
    ending_ = for_good;
    listed_ = false;
    std::exchange(round_, {}).request_stop();
  }

 private:
  bool is_of_coscheduling() const { return collection_.kind->api_version == kCoschedulingApi; }

  void follow() {
    while (true) {
      std::unique_lock lock(shared_.mutex);
      if (ending_) return;
      stop_ = round_.get_token();
      lock.unlock();
      version_.clear();
      while (!stop_.stop_requested()) try_step();
    }
  }

  void try_step() try {
    if (version_.empty()) {
      list();
    } else {
      watch();
    }
    failures_ = 0;
  } catch (const ApiError& error) {
    if (error.status == 403 && collection_.is_optional) return do_without(error.what());
    // The server has forgotten the version, has been restored to a time before it, or has moved on
    // to another version of the API.
    const bool has_moved = error.status == 404 && collection_.may_move();
    const bool is_lost =
        !version_.empty() && (error.status == 410 || error.status == 504 || has_moved);
    // After a garbled event it lists again, or the watch would send that event forever.
    if (is_lost || error.status == ApiError::kGarbled) version_.clear();
    back_off(error.what(), is_lost ? LogLevel::kDebug : LogLevel::kWarning);
  } catch (const std::exception& error) {
    back_off(error.what(), LogLevel::kWarning);
  }

  // Until the right to list and watch is granted.
  void do_without(const std::string& why) {
    warn_of_gap(why);
    publish([&] {
      listed_ = !stop_.stop_requested();
      withheld_ = why;
      trouble_.clear();
    });
    version_.clear();
    is_watch_doubted_ = true;
    sleep_for(3s, stop_);
  }

  void warn_of_gap(const std::string& why) {
    if (std::exchange(logged_, why) == why) return;
    log(LogLevel::kWarning, fmt::format("going on without {}: {}", served_.resource, why));
  }

  void back_off(const std::string& why, LogLevel level) {
    if (stop_.stop_requested()) return;
    // One server that is down would otherwise be reported for every kind.
    const bool is_telling = collection_.is_essential() || !why.starts_with("cannot reach");
    if (why != logged_) log(is_telling ? level : LogLevel::kDebug, logged_ = why);
    publish([&] { trouble_ = why; });
    const double jitter = std::uniform_real_distribution(0.5, 1.0)(random_);
    const auto pause = 100ms * (1 << std::min(failures_++, 5)) * jitter;
    sleep_for(std::chrono::duration_cast<Clock::duration>(pause), stop_);
  }

  void list() {
    std::vector<Update> updates;
    absl::flat_hash_set<Name> present;
    obscure_.clear();
    const auto visit = [&](Value object) {
      if (std::optional<Update> update = decode(object)) {
        present.insert(key_in(object));
        updates.push_back(std::move(*update));
      }
    };
    Clock::duration rest = collection_.is_metrics() ? 30s : 0s;
    std::string withheld;
    const Clock::time_point start = Clock::now();
    try {
      version_ = list_served(shared_.client, collection_, served_, visit, stop_);
      // Otherwise a server that allows only lists would have the gap close and open again and
      // again.
      if (is_watch_doubted_) probe_watch();
    } catch (const ApiError& error) {
      const bool is_withheld = error.status == 403 || collection_.is_metrics();
      const bool is_forgiven = error.status == 404 || (is_withheld && shared_.options.forgiving);
      if (collection_.is_essential() || !is_forgiven || stop_.stop_requested()) throw;
      if (error.status != 404) warn_of_gap(withheld = error.what());
      rest = 60s;
    }
    std::vector<Update> vanished;
    for (const Name& name : known_) {
      if (!present.contains(name)) vanished.push_back(removal(specimen_, name));
    }
    known_ = std::move(present);
    publish([&] {
      std::ranges::move(vanished, std::back_inserter(shared_.updates));
      std::ranges::move(updates, std::back_inserter(shared_.updates));
      listed_ = !stop_.stop_requested();
      withheld_ = std::move(withheld);
      obscurity_ = first_obscurity();
      api_version_ = version_.empty() ? "" : served_.api_version;
      lacked_at_ = rest != 0s ? std::optional(start) : std::nullopt;
      trouble_.clear();
    });
    // What cannot be watched is listed again.
    if (rest == 0s) return;
    version_.clear();
    const Clock::time_point end = Clock::now() + rest;
    while (Clock::now() < end && sleep_for(is_of_coscheduling() ? 250ms : rest, stop_)) {
      if (is_of_coscheduling() && shared_.wants_groups.exchange(false)) return;
    }
  }

  void probe_watch() {
    std::string version = std::exchange(version_, {});
    const std::string listed = version;
    shared_.client.watch(
        served_, collection_.field_selector, version, 1s, [](Value, bool) {}, stop_);
    version_ = listed;
    is_watch_doubted_ = false;
  }

  std::string first_obscurity() const { return obscure_.empty() ? "" : obscure_.begin()->second; }

  void watch() {
    const auto visit = [&](Value object, bool deleted) {
      const Name name = key_in(object);
      const bool was_obscure = obscure_.erase(name) != 0;
      std::optional<Update> update = deleted ? std::nullopt : decode(object);
      if (update) {
        known_.insert(name);
      } else if (known_.erase(name) != 0) {
        update = removal(specimen_, name);
      }
      if (!update && !was_obscure && obscure_.empty()) return;
      publish([&] {
        if (update) shared_.updates.push_back(std::move(*update));
        obscurity_ = first_obscurity();
      });
    };
    // A quiet watch shows no sign of being well until it ends, so the first after a failure is
    // short.
    const bool is_probe = failures_ != 0;
    const Clock::time_point start = Clock::now();
    shared_.client.watch(served_, collection_.field_selector, version_,
                         is_probe ? 1s : ApiClient::kLongestWatch, visit, stop_);
    if (is_probe) publish([&] { trouble_.clear(); });
    logged_.clear();
    sleep_for(start + 250ms - Clock::now(), stop_);
  }

  // nullopt for an object that does not belong in the books.
  std::optional<Update> decode(Value object) {
    // A decoder remembers what it has seen, most of which soon goes for good.
    constexpr std::size_t kDecoderLife = 4096;
    if (decoded_++ % kDecoderLife == 0) decoder_.emplace(Symbol());
    const Kind& kind = served_;
    Update update;
    try {
      update.object = decoder_->decode(kind, object);
      note_unknown(object, update.object);
    } catch (const InputError& error) {
      log(LogLevel::kWarning,
          fmt::format("cannot read {} {}: {}", kind.name, key_in(object).str(), error.what()));
      update.object = kind.name == "Pod" ? unreadable_pod(object, error.what()) : Decoded();
    }
    if (update.object.index() == 0) {
      if (keeps_devices_off(kind, object)) {
        obscure_[key_in(object)] =
            fmt::format("{} {} cannot be read", kind.name, key_in(object).str());
      }
      return std::nullopt;
    }
    if (kind.name == "ResourceClaim") {
      update.version = object["metadata"]["resourceVersion"].string();
    }
    if (specimen_.index() == 0) specimen_ = update.object;
    if (Pod* pod = std::get_if<Pod>(&update.object)) {
      // Whatever its status has been made to say, it is stored, and waits if it has no node.
      if (pod->phase == Phase::kNew || (pod->node.empty() && !pod->is_finished())) {
        pod->phase = Phase::kPending;
      }
      pod->origin = Origin::kCluster;
      if (pod->node.empty()) note_schedulers_part(object, update);
    }
    const auto& keeps_json = shared_.options.keeps_json;
    if (keeps_json && keeps_json(update.object)) update.json = object.json();
    return update;
  }

  void note_unknown(Value object, const Decoded& decoded) {
    const std::size_t known = unknown_fields_.found().size();
    unknown_fields_.scan(*collection_.kind, object, decoded, *decoder_);
    for (const Unchecked& field : unknown_fields_.found().subspan(known)) {
      log(LogLevel::kWarning, field.message);
      publish([&] { unknown_.push_back(field); });
    }
  }

  template <typename Change>
  void publish(Change change) {
    std::unique_lock lock(shared_.mutex);
    change();
    const bool had_news = std::exchange(shared_.has_news, true);
    lock.unlock();
    if (!had_news && shared_.options.notify) shared_.options.notify();
  }

  Shared& shared_;
  const Collection collection_;

  // Under the shared mutex. A round starts with a list, and lasts until it is interrupted.
  std::stop_source round_;
  bool ending_ = false;
  bool listed_ = false;
  std::string trouble_;
  std::string withheld_;
  std::string obscurity_;
  std::string_view api_version_;
  std::optional<Clock::time_point> lacked_at_;
  std::vector<Unchecked> unknown_;

  // The thread's own.
  std::stop_token stop_;
  Kind served_ = *collection_.kind;
  std::string version_;
  bool is_watch_doubted_ = false;
  absl::flat_hash_set<Name> known_;
  // The objects that keep devices off but cannot be read, each with words for that.
  std::map<Name, std::string> obscure_;
  Decoded specimen_;
  std::optional<Decoder> decoder_;
  UnknownFields unknown_fields_;
  std::size_t decoded_ = 0;
  int failures_ = 0;
  std::string logged_;
  std::minstd_rand random_{std::random_device()()};

  std::thread thread_;
};

ClusterWatch::ClusterWatch(ApiClient& client, Options options)
    : shared_(new Shared{client, std::move(options)}) {
  for (const Collection& collection : shared_->options.collections) {
    followers_.push_back(std::make_unique<Follower>(*shared_, collection));
  }
}

ClusterWatch::~ClusterWatch() {
  const std::lock_guard lock(shared_->mutex);
  for (const auto& follower : followers_) follower->interrupt(/*for_good=*/true);
}

void ClusterWatch::relist() {
  const std::lock_guard lock(shared_->mutex);
  for (const auto& follower : followers_) follower->interrupt(/*for_good=*/false);
}

void ClusterWatch::look_for_groups() { shared_->wants_groups = true; }

ClusterWatch::News ClusterWatch::take() {
  const std::lock_guard lock(shared_->mutex);
  shared_->has_news = false;
  News news{std::exchange(shared_->updates, {}), true};
  for (const auto& follower : followers_) {
    news.complete = news.complete && follower->is_listed();
    news.stale = news.stale || follower->is_stale();
    if (news.trouble.empty()) news.trouble = follower->trouble();
    follower->describe(news);
  }
  return news;
}

}  // namespace berth::kube
