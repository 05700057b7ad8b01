#include "kube/live/live_scheduler.h"

#include <fmt/core.h>

#include <atomic>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "kube/live/api_outbox.h"
#include "kube/live/guard/bookings.h"
#include "kube/live/placer.h"
#include "kube/model/follow.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

// All that system:kube-scheduler and system:volume-scheduler may watch, of what berth reads.
std::vector<Collection> scheduler_collections(const Features& features) {
  // Failed pods are wanted for what their kubelet says.
  std::vector<Collection> collections{{find_kind("Pod", ""), "status.phase!=Succeeded"}};
  for (const char* kind :
       {"Node", "Namespace", "Service", "ReplicaSet", "ReplicationController", "StatefulSet",
        "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume", "StorageClass",
        "CSINode", "CSIDriver", "CSIStorageCapacity"}) {
    collections.push_back({find_kind(kind, ""), ""});
  }
  if (features.counts_volume_attachments) {
    collections.push_back({find_kind("VolumeAttachment", ""), ""});
  }
  // Only a pod that is in a group has need of these.
  collections.push_back({.kind = find_kind("PodGroup", kCoschedulingApi), .is_optional = true});
  if (features.has_native_groups) {
    for (const Kind* kind : {find_kind("PodGroup", "scheduling.k8s.io/v1beta1"),
                             find_kind("Workload", "scheduling.k8s.io/v1alpha1")}) {
      collections.push_back({.kind = kind, .is_optional = true});
    }
  }
  if (!features.dynamic_resources) return collections;
  // Without the rights to these, it can still place the pods that need no device.
  for (const std::string_view kind :
       {"DeviceClass", "ResourceSlice", "ResourceClaim", "DeviceTaintRule"}) {
    if (kind == "DeviceTaintRule" && !features.device_taint_rules) continue;
    collections.push_back({.kind = find_kind(kind, ""), .is_optional = true});
  }
  return collections;
}

std::string signature_for(const LiveSettings& settings, std::string_view identity) {
  if (!settings.guard) return "";
  const std::string_view own = identity.substr(identity.rfind('_') + 1);
  // The API takes 128 characters.
  const std::string lease =
      settings.election ? settings.election->lease.str().substr(0, 100) : std::string(own);
  return fmt::format("berth/{}/{}", lease, own);
}

// Whether its time has come, and if so when it comes next.
bool is_due(Clock::time_point& next, Clock::duration period) {
  if (Clock::now() < next) return false;
  next = Clock::now() + period;
  return true;
}

}  // namespace

class LiveScheduler::Loop {
 public:
  using Question = std::packaged_task<void(Loop&)>;

  Loop(LiveScheduler& scheduler, std::shared_ptr<const Rules> rules)
      : settings_(scheduler.settings_),
        identity_(scheduler.identity_),
        signature_(scheduler.signature_),
        meters_(scheduler.meters_),
        release_(scheduler.release_),
        rules_(std::move(rules)),
        holds_(cluster_, settings_.kubelet_hold.count()),
        journal_(cluster_, holds_, settings_.shadow ? "" : settings_.decision_log),
        reader_(settings_.access),
        writer_(settings_.access, 30s),
        outbox_(writer_, RateLimit(settings_.qps, static_cast<double>(settings_.burst)),
                [this] { return may_write(); }),
        watch_(reader_, {scheduler_collections(rules_->features), settings_.shadow,
                         [this] { outbox_.wake(); },
                         [this](const Decoded& object) {
                           return !settings_.shadow &&
                                  Originals::is_wanted(rules_->config.extenders, object);
                         }}) {
    if (settings_.shadow) {
      shadow_.emplace(*rules_, settings_.percentages, settings_.decision_log, meters_,
                      scheduler.summary_);
    } else {
      outbox_.reach(rules_->config.extenders);
    }
    if (!settings_.election || (settings_.shadow && !settings_.guard)) return;
    // A loop that is stuck cannot say so itself.
    const auto stance = [this] {
      return is_stuck() ? Elector::Stance::kLetRunOut : stance_.load();
    };
    elector_.emplace(settings_.access, *settings_.election, identity_, stance,
                     [this] { outbox_.wake(); });
  }

  // Until it is asked to stop, or the rules have changed and the next loop can do without its
  // books. For that one it keeps the lease.
  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { outbox_.wake(); });
    const std::lock_guard own(books_mutex_);
    while (!stop.stop_requested()) {
      turn(/*deciding=*/true);
      if (release_.rules() == rules_ || placer_.has_doubts()) continue;
      drain();
      if (!is_binding() && !stop.stop_requested()) return;
    }
    drain();
    // If a binding may still land, the lease must run out instead, which gives it time to do so.
    if (elector_ && !is_binding()) elector_->resign();
  }

  // Any thread may call these five.
  bool leads() const { return keeps_books_ && (!elector_ || elector_->term()); }
  bool is_ready() const { return keeps_books_; }
  bool is_stuck() const { return Clock::now() - last_turn_.load() > 2min; }
  std::optional<Ruling> rule_at_once(const RoomRequest& request) {
    // About as long as the news of one pod takes.
    const std::unique_lock lock(books_mutex_, 200us);
    return lock ? std::optional(rule_on(request, {})) : std::nullopt;
  }
  void post(Question question) {
    const std::lock_guard lock(questions_mutex_);
    questions_.push_back(std::move(question));
    has_questions_ = true;
    outbox_.wake();
  }

  void answer_questions() {
    std::unique_lock lock(questions_mutex_);
    std::vector<Question> questions = std::exchange(questions_, {});
    has_questions_ = false;
    lock.unlock();
    for (Question& question : questions) question(*this);
  }
  std::string ledger(const std::string& node) const {
    return ledger_document(cluster_, holds_, node);
  }
  Books copy_of_books() const {
    Books books{cluster_.inventory(), rules_->config};
    for (const HostId host : cluster_.nodes()) {
      const Amounts& hold = cluster_.hold_on(host);
      if (!hold.empty()) books.holds[cluster_.node(host).name] = hold;
    }
    return books;
  }
  Ruling rule_on(const RoomRequest& request, const FreshLook& look) {
    return is_stale_ ? Ruling() : bookings_.rule(request, look, Clock::now());
  }
  const Journal& journal() const { return shadow_ ? shadow_->journal() : journal_; }

 private:
  void turn(bool deciding) {
    last_turn_ = Clock::now();
    follow_election();
    take_news();
    answer_questions();
    take_stance();
    do_chores();
    const bool has_more =
        shadow_ ? judge_some() : deciding && may_write() && !is_stale_ && place_some();
    outbox_.send();
    outbox_.wait(has_questions_ || (has_more && has_room_to_bind()) ? 0ms : 100ms, &books_mutex_);
  }

  std::optional<std::uint64_t> current_term() const {
    if (settings_.shadow || !keeps_books_) return std::nullopt;
    return elector_ ? elector_->term() : 0;
  }

  // It asks the elector anew, as the lease may run out in the middle of a turn.
  bool may_write() const { return term_ && is_complete_ && current_term() == term_; }

  void follow_election() {
    const std::optional<std::uint64_t> term = current_term();
    if (term == term_) return;
    if (term_) {
      if (elector_) log(LogLevel::kWarning, "no longer the leader: nothing more is bound");
      placer_.stand_down("the scheduler has lost its lease");
    }
    term_ = term;
    if (!term || !elector_) return;
    // The watches may be behind the last leader's last bindings.
    log(LogLevel::kInfo, "elected: reading the cluster afresh");
    watch_.relist();
  }

  void take_news() {
    ClusterWatch::News news = watch_.take();
    const bool has_updates = !news.updates.empty();
    note_device_gap(news);
    for (Update& update : news.updates) absorb(std::move(update));
    placer_.note_group_access(news.gaps.groups, news.lacked_groups_at);
    if (has_updates) placer_.review();
    if (shadow_ && (!is_complete_ || is_stale_)) shadow_->start_afresh(Clock::now());
    is_stale_ = news.stale;
    judge_books(news);
    if (std::exchange(is_complete_, news.complete) || !news.complete) return;
    is_synced_ = true;
    log(LogLevel::kInfo,
        fmt::format("the books hold {} and {}",
                    counted(static_cast<std::int64_t>(cluster_.node_count()), "node"),
                    counted(std::ssize(cluster_.pods()), "pod")));
  }

  void note_device_gap(const ClusterWatch::News& news) {
    std::string_view gap = news.gaps.devices;
    if (gap.empty() && news.claims_api.empty()) gap = "the API server has no resourceclaims";
    placer_.note_device_access(news.claims_api, gap);
    if (shadow_) shadow_->note_device_gap(gap);
  }

  // A watch that is in trouble for as long as a lease lasts is no mere hiccup.
  void judge_books(const ClusterWatch::News& news) {
    if (news.trouble.empty()) last_untroubled_ = Clock::now();
    const Clock::duration patience = settings_.election.value_or(ElectionSettings()).lease_duration;
    if (keeps_books_ && Clock::now() - last_untroubled_ > patience) {
      keeps_books_ = false;
      log(LogLevel::kError, "the books cannot be kept, so berth stands aside: " + news.trouble);
    } else if (!keeps_books_ && news.complete && news.trouble.empty()) {
      keeps_books_ = true;
      if (!elector_) return;
      log(LogLevel::kInfo, fmt::format("competing for the lease {} as {}",
                                       settings_.election->lease.str(), identity_));
    }
  }

  void take_stance() {
    using enum Elector::Stance;
    if (keeps_books_) {
      stance_ = kCompete;
    } else {
      stance_ = term_ || is_binding() ? kLetRunOut : kRelease;
    }
  }

  // Whether a binding may yet take effect that the books of a successor would lack.
  bool is_binding() const {
    return outbox_.unfinished(Outbox::Lane::kPlacement) != 0 || placer_.has_doubts();
  }

  void absorb(Update update) {
    Pod* const pod = std::get_if<Pod>(&update.object);
    if (pod != nullptr) follow_release(*pod);
    if (shadow_) shadow_->see(update, Clock::now());
    if (pod != nullptr && settings_.guard) settle_bookings(*pod, update.gone);
    // What the first list shows has happened at some time, under books that nobody knows.
    if (pod == nullptr || update.gone || !is_synced_) return placer_.absorb(std::move(update));
    std::optional<PodId> id = cluster_.pods().find(pod->ns, pod->name);
    if (id && cluster_.pod(*id).uid != pod->uid) id.reset();
    std::optional<Pod> failed;
    if (pod->phase == Phase::kFailed && !(id && cluster_.pod(*id).is_finished())) failed = *pod;
    placer_.absorb(std::move(update));
    if (failed) holds_.learn(*failed, wall_time());
  }

  void settle_bookings(const Pod& pod, bool gone) {
    const Bookings::Seen seen = bookings_.see(pod, gone);
    if (seen.frees_room) placer_.notice(kRoomFreed);
    if (seen.is_missed && is_synced_ && leads()) meters_.guard_missed({}, 1);
  }

  void follow_release(Pod& pod) {
    for (const auto& [clause, hides_room] : follow(rules_->features, pod)) {
      if (!passed_over_.insert(clause).second) continue;
      log(LogLevel::kWarning, fmt::format("pod/{}, and maybe others, {}", pod.full_name(), clause));
    }
  }

  // Returns whether more decisions may be ready.
  bool judge_some() {
    const Clock::time_point end = Clock::now() + 10ms;
    while (Clock::now() < end) {
      if (!shadow_->judge_next(Clock::now())) return false;
      if (has_questions_) break;
    }
    return true;
  }

  // Pods are decided only just ahead of their bindings, so that an urgent one that comes later does
  // not wait behind a backlog.
  bool has_room_to_bind() const {
    constexpr std::size_t kMostWaiting = 32;
    return outbox_.waiting(Outbox::Lane::kPlacement) < kMostWaiting;
  }

  // Returns whether more pods may be ready.
  bool place_some() {
    const Clock::time_point end = Clock::now() + 10ms;
    while (has_room_to_bind() && Clock::now() < end) {
      if (!placer_.place_next()) return false;
      if (has_questions_) break;
    }
    return true;
  }

  void do_chores() {
    if (!is_due(next_chores_, 100ms)) return;
    if (holds_.expire(wall_time())) placer_.notice(kRoomFreed);
    if (bookings_.expire(Clock::now())) placer_.notice(kRoomFreed);
    if (settings_.guard && is_due(next_survey_, 2s)) {
      meters_.guard_overbooked({}, static_cast<double>(count_overbooked(cluster_)));
    }
    placer_.review();
    if (placer_.take_wish_for_groups()) watch_.look_for_groups();
    if (shadow_) shadow_->review(cluster_.catalog(), Clock::now());
    if (is_due(next_recount_, 1min)) recount();
    if (settings_.longest_wait < Queue::kLongestWait &&
        is_due(next_retry_, settings_.longest_wait)) {
      placer_.notice(kAnyChange);
    }

    constexpr std::array kQueues{"active", "backoff", "unschedulable", "gated"};
    for (std::size_t i = 0; i < kQueues.size(); ++i) {
      const std::size_t pods = placer_.queue().count(static_cast<Queue::Stage>(i));
      meters_.pending({{"queue", kQueues[i]}}, static_cast<double>(pods));
    }
    meters_.holds({}, static_cast<double>(holds_.size()));
    meters_.backoffs({}, static_cast<double>(holds_.closed_nodes(wall_time())));
    if (elector_) {
      meters_.leading({{"name", settings_.election->lease.name.str()}}, leads() ? 1 : 0);
    }
  }

  void recount() {
    const std::size_t off = cluster_.recount();
    if (off == 0) return;
    log(LogLevel::kError, fmt::format("a recount has repaired the books of {}",
                                      counted(static_cast<std::int64_t>(off), "node")));
    meters_.drift({}, static_cast<double>(off));
    placer_.notice(kAnyChange);
  }

  void drain() {
    using enum Outbox::Lane;
    const auto is_reporting = [&] {
      return outbox_.unfinished(kStatus) + outbox_.unfinished(kEvent) != 0;
    };
    const Clock::time_point start = Clock::now();
    while (may_write() && Clock::now() - start < (is_binding() ? 10s : is_reporting() ? 2s : 0s)) {
      turn(/*deciding=*/false);
    }
    while (shadow_ && !shadow_->has_judged_all() && Clock::now() - start < Shadow::kWait + 1s) {
      turn(/*deciding=*/false);
    }
  }

  const LiveSettings& settings_;
  const std::string& identity_;
  const std::string& signature_;
  Meters& meters_;
  const ReleaseWatch& release_;
  const std::shared_ptr<const Rules> rules_;
  Cluster cluster_{Inventory{.features = rules_->features}};
  Engine engine_{cluster_, rules_->config};
  Holds holds_;
  Bookings bookings_{cluster_, settings_.own_namespace};
  Journal journal_;
  ApiClient reader_;
  ApiClient writer_;
  ApiOutbox outbox_;
  Reporter reporter_{outbox_, meters_, Clock::now, identity_};
  Placer placer_{{cluster_, engine_, holds_, journal_, outbox_, reporter_, meters_, Clock::now,
                  settings_.keeps_room_for, signature_}};
  std::optional<Shadow> shadow_;
  ClusterWatch watch_;

  // The warnings already logged about pod fields that the release ignores.
  std::set<std::string> passed_over_;
  std::optional<std::uint64_t> term_;
  // Whether the books take in a whole list that was begun in this term.
  bool is_complete_ = false;
  // Whether they have ever done so.
  bool is_synced_ = false;
  bool is_stale_ = false;
  Clock::time_point last_untroubled_;
  Clock::time_point next_chores_;
  Clock::time_point next_recount_;
  Clock::time_point next_retry_;
  Clock::time_point next_survey_;

  // Whether the whole cluster has been read, and the watches have kept up since.
  std::atomic<bool> keeps_books_ = false;
  std::atomic<Elector::Stance> stance_ = Elector::Stance::kRelease;
  std::atomic<Clock::time_point> last_turn_ = Clock::now();
  // run() holds it, except while it waits for the network.
  std::timed_mutex books_mutex_;
  std::atomic<bool> has_questions_ = false;
  std::mutex questions_mutex_;
  std::vector<Question> questions_;
  // Last, as its thread reads the others.
  std::optional<Elector> elector_;
};

LiveScheduler::LiveScheduler(LiveSettings settings)
    : settings_(std::move(settings)),
      signature_(signature_for(settings_, identity_)),
      release_(settings_.release, settings_.access,
               settings_.election.value_or(ElectionSettings()).retry_period) {}
LiveScheduler::~LiveScheduler() = default;

void LiveScheduler::run(const std::stop_token& stop) {
  release_.start(stop);
  while (!stop.stop_requested()) {
    replace_loop(std::make_unique<Loop>(*this, release_.rules()));
    loop_->run(stop);
    replace_loop(nullptr);
  }
}

void LiveScheduler::replace_loop(std::unique_ptr<Loop> next) {
  std::unique_lock lock(loop_mutex_);
  const std::unique_ptr<Loop> last = std::exchange(loop_, std::move(next));
  lock.unlock();
  if (last) last->answer_questions();
}

bool LiveScheduler::is_ready() const {
  const std::lock_guard lock(loop_mutex_);
  return loop_ && loop_->is_ready();
}

bool LiveScheduler::is_stuck() const {
  const std::lock_guard lock(loop_mutex_);
  return loop_ && loop_->is_stuck();
}

bool LiveScheduler::leads() const {
  const std::lock_guard lock(loop_mutex_);
  return loop_ && loop_->leads();
}

template <typename Answer>
std::optional<Answer> LiveScheduler::ask(std::function<Answer(Loop&)> question,
                                         Clock::time_point deadline) {
  std::packaged_task<Answer(Loop&)> task(std::move(question));
  std::future<Answer> future = task.get_future();
  std::unique_lock lock(loop_mutex_);
  if (!loop_) return std::nullopt;
  loop_->post(Loop::Question(std::move(task)));
  lock.unlock();
  if (future.wait_until(deadline) != std::future_status::ready) return std::nullopt;
  return future.get();
}

template <typename Answer>
Answer LiveScheduler::insist(std::function<Answer(Loop&)> question) {
  std::optional<Answer> answer = ask(std::move(question), Clock::now() + 10s);
  if (!answer) throw ServerError("the scheduler has no books yet, is busy or is stopping");
  return std::move(*answer);
}

std::string LiveScheduler::ledger(const std::string& node) {
  return insist<std::string>([node](const Loop& loop) { return loop.ledger(node); });
}

std::string LiveScheduler::decisions(const std::string& pod) {
  return insist<std::string>([pod](const Loop& loop) { return loop.journal().recent(pod); });
}

LiveScheduler::Books LiveScheduler::copy_of_books() {
  return insist<Books>([](const Loop& loop) { return loop.copy_of_books(); });
}

std::optional<Ruling> LiveScheduler::rule_at_once(const RoomRequest& request) {
  const std::lock_guard lock(loop_mutex_);
  return loop_ && loop_->leads() ? loop_->rule_at_once(request) : std::nullopt;
}

// The API server lets a request through if the answer is late, so a late booking is still right.
std::optional<Ruling> LiveScheduler::rule_on(const RoomRequest& request, const FreshLook& look,
                                             Clock::time_point deadline) {
  return ask<Ruling>([request, look](Loop& loop) { return loop.rule_on(request, look); }, deadline);
}

}  // namespace berth::kube
