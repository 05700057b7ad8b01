#pragma once

#include "kube/live/elector.h"
#include "kube/live/guard/room_request.h"
#include "kube/live/shadow.h"

namespace berth::kube {

struct LiveSettings {
  ReleaseWatch::Settings release;
  Access access;
  // A rate that is not positive is no limit.
  double qps = 0;
  std::int64_t burst = 1;
  // Without one, it leads from the start.
  std::optional<ElectionSettings> election;
  // Writes nothing, and journals what another scheduler does.
  bool shadow = false;
  // It keeps books for a Guard. A shadow then takes part in the election.
  bool guard = false;
  // Where berth's own pods and Service are.
  Symbol own_namespace;
  Percentages percentages;
  std::string decision_log;
  std::chrono::seconds kubelet_hold{};
  Clock::duration keeps_room_for{};
  // After this a waiting pod is tried again, unless the queue has done so already.
  Clock::duration longest_wait{};
  std::vector<std::string> disabled_metrics;
};

// The running scheduler. The thread that calls run() owns the books and makes every write. Watches
// and the election have threads of their own, and any thread may make the other calls.
//
// The books are kept under the rules of one release. For another, it finishes what it has begun and
// starts on new books, as a new leader would.
class LiveScheduler {
 public:
  // Throws InputError.
  explicit LiveScheduler(LiveSettings settings);
  ~LiveScheduler();

  // Once asked to stop, it finishes the bindings under way and gives up the lease. Throws
  // InputError if the settings do not suit the release that it finds at the start.
  void run(const std::stop_token& stop);

  // Whether it has read the whole cluster, and can follow it. A standby is ready too.
  bool is_ready() const;
  bool is_stuck() const;
  bool is_shadow() const { return settings_.shadow; }
  const ShadowSummary& shadow_summary() const { return summary_; }

  // Whether it has the lease, or needs none, and keeps the books.
  bool leads() const;
  // What its bindings carry as their fieldManager, for the guard to know them by. Up to the last
  // slash, it is the same for all that compete for one lease. Empty without a guard.
  const std::string& signature() const { return signature_; }
  // nullopt if run() does not get round to it by then.
  std::optional<Ruling> rule_on(const RoomRequest& request, const FreshLook& look,
                                Clock::time_point deadline);

  // On the caller's thread. nullopt unless run() is waiting for something else.
  std::optional<Ruling> rule_at_once(const RoomRequest& request);

  Meters& meters() { return meters_; }
  http::Response metrics() const { return meters_.scrape(settings_.disabled_metrics); }
  // JSON documents. These throw ServerError if run() does not get round to them.
  std::string ledger(const std::string& node);
  std::string decisions(const std::string& pod);

  struct Books {
    Inventory inventory;
    Config config;
    // By node: see Holds.
    std::map<Symbol, Amounts> holds;
  };
  // Throws ServerError like ledger(). No pod is decided while the copy is made.
  Books copy_of_books();

 private:
  class Loop;

  void replace_loop(std::unique_ptr<Loop> next);
  template <typename Answer>
  std::optional<Answer> ask(std::function<Answer(Loop&)> question, Clock::time_point deadline);
  template <typename Answer>
  Answer insist(std::function<Answer(Loop&)> question);

  const LiveSettings settings_;
  const std::string identity_ = make_identity();
  const std::string signature_;
  Meters meters_;
  ShadowSummary summary_;
  ReleaseWatch release_;
  mutable std::mutex loop_mutex_;
  // Null while the release is not known, and between two.
  std::unique_ptr<Loop> loop_;
};

}  // namespace berth::kube
