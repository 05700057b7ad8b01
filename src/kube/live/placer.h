#pragma once

#include "kube/client/cluster_watch.h"
#include "kube/live/consultation.h"
#include "kube/live/evictor.h"
#include "kube/live/group_reporter.h"
#include "kube/live/journal.h"
#include "kube/live/prebinder.h"
#include "kube/live/queue.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube {

// Sees each waiting pod through to its node. The books are the API server's word, amended by what
// is on its way there: outside kQueued, a pod is assumed to be on its node.
//
//                 asks its extenders, or fits no node: parked, or nominated while its victims go
//                    ┌────┐
//                    v    │   committed, with claims to write
//   seen waiting ─> kQueued ──────────────────────────────> kAwaitingClaims
//                   ^ ^ ^ │                                    │     │
//                   │ │ └─│───────── claims failed ────────────┘     │ claims ready
//                   │ │   │ committed                                │
//                   │ │   v                                          │
//                   │ └─ kBinding <──────────────────────────────────┘
//   a later version │ 4xx │
//   without a node  │     │ no answer, 5xx or 409
//                   │     v
//                   └─ kInDoubt
//
// Extenders add a stage and four arrows. The last also serves a pod whose node is announced early.
//
//   kBinding ────── an extender has failed to bind it ──────────────────> kUnconfirmed
//   kUnconfirmed ── it may still be at work, and there are tries left ──> kBinding
//   kUnconfirmed ── it has stopped, and the API server shows no node ───> kQueued
//   kInDoubt ────── a later version without a node, and tries left ─────> kBinding
//
// A member of a group passes through one more on its way to kBinding.
//
//   kQueued or kAwaitingClaims ── its own claims are ready ──────────────> kAwaitingGroup
//   kAwaitingGroup ────────────── enough members are ────────────────────> kBinding
//   kAwaitingGroup ────────────── too few are left ──────────────────────> kQueued
//   kBinding or kInDoubt ──────── it has failed, and others need it ─────> kAwaitingGroup
//
// From any stage, a pod leaves once the watch shows it bound or deleted.
class Placer {
 public:
  struct Parts {
    Cluster& cluster;
    Engine& engine;
    Holds& holds;
    Journal& journal;
    Outbox& outbox;
    Reporter& reporter;
    Meters& meters;
    Now now;
    // How long a waiting group may keep the room that comes free.
    Clock::duration keeps_room_for{};
    // As LiveScheduler::signature().
    std::string signature;
  };

  explicit Placer(const Parts& parts);

  void absorb(Update update);
  void notice(Changes changes) { queue_.notice(changes); }
  // Goes on with the pods that wait for volumes, devices or their groups.
  void review();
  // The version of the API that has device claims. `gap` is as Inventory::device_gap, but comes and
  // goes with berth's rights.
  void note_device_access(std::string_view claims_api, std::string_view gap);
  // As Gaps::groups and News::lacked_groups_at.
  void note_group_access(std::string_view gap, std::optional<Clock::time_point> lacked_at);
  // Whether a pod has come to wait for the server to be asked about PodGroups again.
  bool take_wish_for_groups() { return std::exchange(wants_groups_, false); }
  // Decides the pod whose turn it is, or asks its extenders. Returns false if there is none.
  bool place_next();
  // Gives up all that is unwritten, but for what would settle a doubt.
  void stand_down(const std::string& why);

  const Queue& queue() const { return queue_; }
  // Null unless the pod is ours to place.
  const PendingPod* find(PodId id) const;
  // Whether a binding or an allocation may yet take effect that the books of a successor would
  // lack.
  bool has_doubts() const;

 private:
  struct KeptRoom {
    // Less goes first.
    using Rank = std::tuple<std::int64_t, Timestamp, Name>;

    Name group;
    std::string reference;
    Rank rank;
    Priority priority;
    Clock::time_point until;
    std::vector<std::pair<SharedPendingPod, Symbol>> nodes;
  };

  // In intake.cpp.
  void absorb(Pod& pod, Update& update);
  void absorb(const ResourceClaim& claim, Update& update);
  void absorb(const PodGroup& group, Update& update);
  void stir(const Pod& pod);
  void await_claims(PendingPod& pending);
  void forget_awaited_claims(PendingPod& pending);
  static void amend(PendingPod& pending, Pod& pod, const Update& update);
  void admit(PodId id, const Update& update);
  void dismiss(PendingPod& pending);

  // In placer.cpp.
  bool lacks_device_access(const Pod& pod) const;
  void carry_out(const SharedPendingPod& pending, Decision decision, const Advice* advice);
  void leave_waiting(const SharedPendingPod& pending, const Decision& decision, bool may_evict);
  bool meets_booking(const Plan& plan) const;
  void discount_holds(PodId id, Decision& decision, const Advice* advice);
  void preempt(const SharedPendingPod& pending, const Decision& decision, bool may_evict);
  void nominate(PendingPod& pending, const Symbol& node);
  void fail(const SharedPendingPod& pending, const std::string& message);
  void report_error(const SharedPendingPod& pending, const std::string& message);
  void try_again(const PendingPod& pending);
  void count_attempt(const PendingPod& pending, const std::string& result);
  double seconds_since(Clock::time_point start) const;
  Queue::Rank rank_of(const PendingPod& pending) const;
  Clock::time_point backoff_end(const PendingPod& pending) const;

  // In gangs.cpp.
  void wake_members(const Name& group);
  std::vector<SharedPendingPod> pending_members(const Name& group) const;
  bool place_with_group(const SharedPendingPod& pending);
  std::string hindrance_to(const Gang& gang) const;
  void carry_out(const SharedPendingPod& first, const Gang& gang, GangDecision decision);
  void discount_holds(const Gang& gang, GangDecision& decision);
  void assume(const Gang& gang, Plan plan);
  void review_groups();
  void muster(const std::vector<SharedPendingPod>& members, const GroupStanding& standing);
  void resume_binding(const SharedPendingPod& pending);
  bool rest_for_group(const SharedPendingPod& pending);

  // In kept_room.cpp.
  KeptRoom::Rank claim_of(const Gang& gang) const;
  bool lift_kept_room(const Gang& gang);
  void restore_kept_room();
  void promise(PendingPod& pending, const Symbol& node);
  void give_up_kept_room();
  void review_kept_room(const Gang& gang, const GangDecision& decision);
  void expire_kept_room();
  std::shared_ptr<const Failure> noting_kept_room(std::shared_ptr<const Failure> failure,
                                                  const Pod& pod) const;

  // In consulting.cpp.
  Queue::Turns turns_for(const Pod& pod) const;
  void end_turn(PendingPod& pending);
  void consult(const SharedPendingPod& pending);
  bool follow_advice();
  bool finish(Consultation& consultation);
  void end_consultations();

  // In binding.cpp.
  static void enter(PendingPod& pending, PendingPod::Stage stage);
  void assume(const SharedPendingPod& pending, Plan plan);
  void prepare(const SharedPendingPod& pending, const Placement& committed);
  void proceed(const SharedPendingPod& pending);
  void announce_node(const SharedPendingPod& pending);
  void bind(const SharedPendingPod& pending);
  void post_binding(const SharedPendingPod& pending);
  void announce_binding(const PendingPod& pending);
  void conclude(const SharedPendingPod& pending, const http::Response& response);
  void settle_doubt(const SharedPendingPod& pending);
  void release(PendingPod& pending);

  // In extender_binding.cpp.
  void bind_through(const Extender& binder, const SharedPendingPod& pending);
  void allow_for_lost_binding(PendingPod& pending);
  void await_promised_binding(const Extender& binder, const SharedPendingPod& pending);
  void leave_unconfirmed(const SharedPendingPod& pending, const std::string& message);
  void review_unconfirmed(const SharedPendingPod& pending);
  bool still_fits(const PendingPod& pending);

  Cluster& cluster_;
  Engine& engine_;
  Holds& holds_;
  Journal& journal_;
  Outbox& outbox_;
  Reporter& reporter_;
  Meters& meters_;
  Now now_;
  Clock::duration keeps_room_for_;
  std::string signature_;

  Queue queue_;
  Evictor evictor_;
  PreBinder prebinder_;
  absl::flat_hash_map<PodId, SharedPendingPod> pods_;
  // The device claims that gated and parked pods name.
  std::set<std::pair<Name, PodId>> awaited_claims_;
  std::string device_gap_;
  Originals originals_;
  std::vector<std::shared_ptr<Consultation>> consultations_;
  Queue::Turns taken_ = 0;

  GroupReporter group_reporter_;
  // The groups that have changed since they were last reviewed, and those that were then cut off.
  std::set<Name> stirred_;
  std::set<Name> cut_off_;
  std::optional<KeptRoom> kept_;
  // When a waiting group's time to keep room last ran out.
  std::map<Name, Clock::time_point> rested_at_;
  std::string group_gap_;
  std::optional<Clock::time_point> lacked_groups_at_;
  bool wants_groups_ = false;
};

}  // namespace berth::kube
