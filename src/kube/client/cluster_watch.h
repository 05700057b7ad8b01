#pragma once

#include "kube/client/survey.h"

namespace berth::kube {

// News of one object.
struct Update {
  // Of one that is gone, only the kind and the name count.
  Decoded object;
  bool gone = false;
  // Of a pod without a node: its PodScheduled condition.
  Interned<Verdict> unscheduled;
  std::int64_t observed_generation = 0;
  // Of such a pod, and of a device claim: its resourceVersion.
  std::string version;
  // The whole object, if Options::keeps_json asks for it.
  std::string json;
};

// A pod that cannot be decoded comes with this as the reason of its `failure`. It fits no node, and
// fills the one that it is on.
inline constexpr std::string_view kUnreadable = "Unreadable";

void apply(Update update, Cluster& cluster);

// Lists and then watches collections, each on a thread of its own, for as long as it lives. It
// rides out dropped watches and restarts of the server, and logs its troubles.
//
//   ClusterWatch watch(client, {.collections = all_collections()});
//   for (Update& update : watch.take().updates) apply(std::move(update), cluster);
class ClusterWatch {
 public:
  struct Options {
    std::vector<Collection> collections;
    // Whether a kind that is not essential counts as empty if the server withholds it.
    bool forgiving = true;
    // Called on a watch's thread for the first news after a take().
    std::function<void()> notify;
    // Called on a watch's thread. If unset, no update has its JSON.
    std::function<bool(const Decoded&)> keeps_json;
  };
  struct News {
    // In order for each kind. A list is never in part, and includes what it shows to be gone.
    std::vector<Update> updates;
    // Whether, with these, every collection has been listed since the start and any relist().
    bool complete = false;
    // Why the books may be behind the server. Empty while every watch is in order.
    std::string trouble;
    // Whether the trouble is with nodes or pods.
    bool stale = false;
    // The kinds that count as empty because they are withheld.
    Gaps gaps;
    // The version of the API in which device claims have been listed. Empty if they have not.
    std::string_view claims_api;
    // If the server has no PodGroups of coscheduling: when it was last asked for them.
    std::optional<Clock::time_point> lacked_groups_at;
  };

  // The client must outlive it.
  ClusterWatch(ApiClient& client, Options options);
  ~ClusterWatch();

  // All that has come since the last call. It piles up until then.
  News take();
  // Reads everything afresh, as of a moment after this call.
  void relist();
  // If the server has had no PodGroups of coscheduling, asks for them again soon.
  void look_for_groups();

 private:
  class Follower;
  struct Shared;

  std::unique_ptr<Shared> shared_;
  std::vector<std::unique_ptr<Follower>> followers_;
};

}  // namespace berth::kube
