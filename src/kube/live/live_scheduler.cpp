#include "kube/live/live_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/log.h"
#include "base/text.h"
#include "kube/live/api_outbox.h"
#include "kube/live/placer.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

// All that system:kube-scheduler and system:volume-scheduler may watch, of what berth reads.
std::vector<Collection> scheduler_collections() {
  // Failed pods are wanted for what their kubelet says.
  std::vector<Collection> collections{{find_kind("Pod", ""), "status.phase!=Succeeded"}};
  for (const char* kind :
       {"Node", "Namespace", "Service", "ReplicaSet", "ReplicationController", "StatefulSet",
        "PodDisruptionBudget", "PersistentVolumeClaim", "PersistentVolume", "StorageClass",
        "CSINode", "CSIDriver", "CSIStorageCapacity"}) {
    collections.push_back({find_kind(kind, ""), ""});
  }
  collections.push_back({.kind = find_kind("VolumeAttachment", ""), .needed_from = 32});
  return collections;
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
  explicit Loop(LiveSettings settings)
      : settings_(std::move(settings)),
        holds_(cluster_, settings_.kubelet_hold.count()),
        journal_(cluster_, holds_, settings_.decision_log),
        reader_(settings_.access),
        writer_(settings_.access, 30s),
        outbox_(writer_, RateLimit(settings_.qps, static_cast<double>(settings_.burst)),
                [this] { return may_write(); }),
        watch_(reader_, {scheduler_collections(), settings_.shadow, [this] { outbox_.wake(); },
                         [this](const Decoded& object) {
                           return !settings_.shadow &&
                                  Originals::is_wanted(settings_.config.extenders, object);
                         }}) {
    if (!settings_.shadow) outbox_.reach(settings_.config.extenders);
    if (!settings_.election || settings_.shadow) return;
    // A loop that is stuck cannot say so itself.
    const auto stance = [this] {
      return is_stuck() ? Elector::Stance::kLetRunOut : stance_.load();
    };
    elector_.emplace(settings_.access, *settings_.election, identity_, stance,
                     [this] { outbox_.wake(); });
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { outbox_.wake(); });
    while (!stop.stop_requested()) turn(/*deciding=*/true);
    drain();
  }

  bool is_ready() const { return keeps_books_; }
  bool is_stuck() const { return Clock::now() - last_turn_.load() > 2min; }
  http::Response metrics() const { return meters_.registry.scrape(); }
  std::string ledger(const std::string& node) {
    return ask([=, this] { return ledger_document(cluster_, holds_, node); });
  }
  std::string decisions(const std::string& pod) {
    return ask([=, this] { return journal_.recent(pod); });
  }

 private:
  using Question = std::packaged_task<std::string()>;

  void turn(bool deciding) {
    last_turn_ = Clock::now();
    follow_election();
    take_news();
    take_stance();
    do_chores();
    const bool has_more = deciding && may_write() && !is_stale_ && place_some();
    outbox_.send();
    answer_questions();
    outbox_.wait(has_more && has_room_to_bind() ? 0ms : 100ms);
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
    for (Update& update : news.updates) absorb(std::move(update));
    if (has_updates) placer_.review_volumes();
    is_stale_ = news.stale;
    judge_books(news);
    if (std::exchange(is_complete_, news.complete) || !news.complete) return;
    is_synced_ = true;
    log(LogLevel::kInfo,
        fmt::format("the books hold {} and {}",
                    counted(static_cast<std::int64_t>(cluster_.node_count()), "node"),
                    counted(std::ssize(cluster_.pods()), "pod")));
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
    const Pod* pod = std::get_if<Pod>(&update.object);
    // What the first list shows has happened at some time, under books that nobody knows.
    if (pod == nullptr || update.gone || !is_synced_) return placer_.absorb(std::move(update));
    std::optional<PodId> id = cluster_.pods().find(pod->ns, pod->name);
    if (id && cluster_.pod(*id).uid != pod->uid) id.reset();
    if (id && settings_.shadow) shadow(*id, *pod, update.unscheduled);
    std::optional<Pod> failed;
    if (pod->phase == Phase::kFailed && !(id && cluster_.pod(*id).is_finished())) failed = *pod;
    placer_.absorb(std::move(update));
    if (failed) holds_.learn(*failed, wall_time());
  }

  // Journals what another scheduler has just done with the pod, before the books show it.
  void shadow(PodId id, const Pod& now, const Interned<Verdict>& unscheduled) {
    const PendingPod* pending = placer_.find(id);
    const bool has_failed =
        pending != nullptr && !unscheduled.empty() && unscheduled != pending->shown.unscheduled;
    if (pending == nullptr || (now.node.empty() && !has_failed)) return;
    const Examination examination = engine_.examine(id, Journal::kListed);
    const Journal::Observed observed{now.node, unscheduled->message, examination};
    journal_.record(cluster_.pod(id), examination.decision, &observed);
    if (now.node.empty()) return;
    meters_.shadowed({{"opinion", std::string(opinion_of(cluster_, examination, now.node))}}, 1);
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
    }
    return true;
  }

  void do_chores() {
    if (!is_due(next_chores_, 100ms)) return;
    if (holds_.expire(wall_time())) placer_.notice(kRoomFreed);
    placer_.review_volumes();
    if (is_due(next_recount_, 1min)) recount();

    constexpr std::array kQueues{"active", "backoff", "unschedulable", "gated"};
    for (std::size_t i = 0; i < kQueues.size(); ++i) {
      const std::size_t pods = placer_.queue().count(static_cast<Queue::Stage>(i));
      meters_.pending({{"queue", kQueues[i]}}, static_cast<double>(pods));
    }
    meters_.holds({}, static_cast<double>(holds_.size()));
    if (elector_) meters_.leading({{"name", settings_.election->lease.name.str()}}, term_ ? 1 : 0);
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
    // Or the lease must run out, which gives the stragglers time to land.
    if (elector_ && !is_binding()) elector_->resign();
  }

  std::string ask(std::function<std::string()> answer) {
    std::unique_lock lock(questions_mutex_);
    std::future<std::string> future = questions_.emplace_back(std::move(answer)).get_future();
    lock.unlock();
    outbox_.wake();
    if (future.wait_for(10s) != std::future_status::ready) {
      throw ServerError("the scheduler is busy or stopping");
    }
    return future.get();
  }

  void answer_questions() {
    std::unique_lock lock(questions_mutex_);
    std::vector<Question> questions = std::exchange(questions_, {});
    lock.unlock();
    for (Question& question : questions) question();
  }

  const LiveSettings settings_;
  const std::string identity_ = make_identity();
  Meters meters_;
  Cluster cluster_;
  Engine engine_{cluster_, settings_.config};
  Holds holds_;
  Journal journal_;
  ApiClient reader_;
  ApiClient writer_;
  ApiOutbox outbox_;
  Reporter reporter_{outbox_, meters_, Clock::now, identity_};
  Placer placer_{{cluster_, engine_, holds_, journal_, outbox_, reporter_, meters_, Clock::now}};
  ClusterWatch watch_;

  std::optional<std::uint64_t> term_;
  // Whether the books take in a whole list that was begun in this term.
  bool is_complete_ = false;
  // Whether they have ever done so.
  bool is_synced_ = false;
  bool is_stale_ = false;
  Clock::time_point last_untroubled_;
  Clock::time_point next_chores_;
  Clock::time_point next_recount_;

  // Whether the whole cluster has been read, and the watches have kept up since.
  std::atomic<bool> keeps_books_ = false;
  std::atomic<Elector::Stance> stance_ = Elector::Stance::kRelease;
  std::atomic<Clock::time_point> last_turn_ = Clock::now();
  std::mutex questions_mutex_;
  std::vector<Question> questions_;
  // Last, as its thread reads the others.
  std::optional<Elector> elector_;
};

LiveScheduler::LiveScheduler(LiveSettings settings)
    : loop_(std::make_unique<Loop>(std::move(settings))) {}
LiveScheduler::~LiveScheduler() = default;

void LiveScheduler::run(const std::stop_token& stop) { loop_->run(stop); }
bool LiveScheduler::is_ready() const { return loop_->is_ready(); }
bool LiveScheduler::is_stuck() const { return loop_->is_stuck(); }
http::Response LiveScheduler::metrics() const { return loop_->metrics(); }
std::string LiveScheduler::ledger(const std::string& node) { return loop_->ledger(node); }
std::string LiveScheduler::decisions(const std::string& pod) { return loop_->decisions(pod); }

}  // namespace berth::kube
