#pragma once

#include "document/writer.h"
#include "kube/client/api_client.h"

// The calls by which a scheduler changes a cluster, worded as kube-scheduler words them.

namespace berth::kube {

// Names one pod. The UID tells it from a later pod of the same name.
struct PodRef {
  explicit PodRef(const Pod& pod)
      : name{pod.ns, Symbol(pod.name)}, uid(pod.uid), generation(pod.generation) {}

  Name name;
  std::string uid;
  std::int64_t generation;
};

// Cut to so many bytes, between two characters, and with an ellipsis.
std::string shortened(std::string text, std::size_t longest);

inline constexpr const char* kMergePatch = "application/merge-patch+json";
// Merges lists by a key, such as conditions by their type.
inline constexpr const char* kStrategicPatch = "application/strategic-merge-patch+json";

template <typename Fields>
std::string json_object(Fields fields) {
  Writer body;
  return body.object([&] { fields(body); }).take();
}

// The resourceVersion of the answer. Empty if that is not an object of the API.
std::string version_in(const http::Response& response);

std::string pod_path(const PodRef& pod);

// Those that take a resourceVersion fail with 409 if the object has changed since.
Call bind_call(const PodRef& pod, std::string_view version, const Symbol& node,
               const std::string& manager);

struct PodStatus {
  // The reason and message of PodScheduled=False. If empty, the condition is left alone.
  Interned<Verdict> unscheduled;
  // The generation of the pod that the condition is about.
  std::int64_t observed_generation = 0;
  Symbol nominated_node;

  bool operator==(const PodStatus&) const = default;
};
Call status_call(const PodRef& pod, std::string_view version, const PodStatus& before,
                 const PodStatus& after);

Call group_status_call(const PodGroup& group, const PodGroup::Status& status);

Call disruption_call(const PodRef& victim, std::string_view scheduler);
Call delete_call(const PodRef& victim);

std::string claim_path(const Name& claim);
std::string volume_path(const Symbol& volume);
Call reserve_call(const Symbol& volume, std::string_view version, const Name& claim,
                  const Symbol& claim_uid);
Call select_node_call(const Name& claim, std::string_view version, const Symbol& node);
inline constexpr std::string_view kSelectedNode = "volume.kubernetes.io/selected-node";

struct Event {
  enum class Reason : std::uint8_t { kScheduled, kFailedScheduling, kPreempted };

  Reason reason;
  PodRef pod;
  std::string_view scheduler;
  std::string note;
  // Of kPreempted: the preemptor.
  std::optional<PodRef> related;
  std::string time = precise_wall_time();
};
Call event_call(const Event& event, std::string_view instance);

}  // namespace berth::kube
