#include "kube/live/writes.h"

#include <fmt/core.h>

#include <array>
#include <random>

#include "http/url.h"

namespace berth::kube {
namespace {

void write_reference(Writer& body, std::string_view key, std::string_view kind, const Name& name,
                     std::string_view uid) {
  body.key(key).object([&] {
    body.field("apiVersion", "v1").field("kind", kind);
    body.field("namespace", name.ns.str()).field("name", name.name.str()).field("uid", uid);
  });
}

void write_condition(Writer& body, std::string_view type, std::string_view status,
                     const Verdict& verdict, std::int64_t generation, bool is_transition) {
  body.key("conditions").begin_array().object([&] {
    body.field("type", type).field("status", status);
    body.field("reason", verdict.reason).field("message", verdict.message);
    if (generation != 0) body.field("observedGeneration", generation);
    if (is_transition) body.field("lastTransitionTime", to_string(wall_time()));
  });
  body.end_array();
}

void write_annotated(Writer& body, std::string_view version, std::string_view key,
                     std::string_view value) {
  body.key("metadata").object([&] {
    body.field("resourceVersion", version);
    body.key("annotations").object([&] { body.field(key, value); });
  });
}

std::string event_name(const PodRef& pod) {
  constexpr std::size_t kLongestStem = 200;
  thread_local std::mt19937_64 random(std::random_device{}());
  std::string stem = pod.name.name.str().substr(0, kLongestStem);
  stem.erase(stem.find_last_not_of(".-") + 1);
  return fmt::format("{}.{:016x}", stem, random());
}

}  // namespace

std::string shortened(std::string text, std::size_t longest) {
  constexpr std::string_view kEllipsis = " ...";
  if (text.size() <= longest) return text;
  std::size_t end = longest - kEllipsis.size();
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;
  return text.erase(end).append(kEllipsis);
}

std::string version_in(const http::Response& response) try {
  JsonParser parser;
  return std::string(parser.parse(response.body)["metadata"]["resourceVersion"].string());
} catch (const InputError&) {
  return "";
}

std::string pod_path(const PodRef& pod) { return path_of(*find_kind("Pod", "v1"), pod.name); }

Call bind_call(const PodRef& pod, std::string_view version, const Symbol& node,
               const std::string& manager) {
  const std::string query =
      manager.empty() ? "" : "?" + http::format_query({{"fieldManager", manager}});
  return {
      "POST", pod_path(pod) + "/binding" + query, json_object([&](Writer& body) {
        body.field("apiVersion", "v1").field("kind", "Binding");
        body.key("metadata").object([&] {
          body.field("name", pod.name.name.str()).field("uid", pod.uid);
          body.field("resourceVersion", version);
        });
        body.key("target").object([&] { body.field("kind", "Node").field("name", node.str()); });
      })};
}

Call status_call(const PodRef& pod, std::string_view version, const PodStatus& before,
                 const PodStatus& after) {
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] { body.field("resourceVersion", version); });
    body.key("status").object([&] {
      body.field("nominatedNodeName", after.nominated_node.str());
      if (after.unscheduled.empty()) return;
      write_condition(body, "PodScheduled", "False", *after.unscheduled, after.observed_generation,
                      before.unscheduled.empty());
    });
  };
  return {"PATCH", pod_path(pod) + "/status", json_object(fields), kStrategicPatch};
}

Call group_status_call(const PodGroup& group, const PodGroup::Status& status) {
  const bool is_native = group.dialect == GroupDialect::kNative;
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] { body.field("uid", group.uid.str()); });
    body.key("status").object([&] {
      if (!is_native) {
        body.field("phase", status.phase.str()).field("running", status.running);
        return;
      }
      const Verdict why{status.phase == "True" ? "Scheduled" : "Unschedulable",
                        status.message.str()};
      write_condition(body, group.condition(), status.phase.str(), why, 0,
                      status.phase != group.status.phase);
    });
  };
  const Kind served{"PodGroup", group.api_version.str(), "podgroups", true, nullptr};
  return {"PATCH", path_of(served, group.name) + "/status", json_object(fields),
          is_native ? kStrategicPatch : kMergePatch};
}

Call disruption_call(const PodRef& victim, std::string_view scheduler) {
  const Verdict why{"PreemptionByScheduler",
                    fmt::format("{}: preempting to accommodate a higher priority pod", scheduler)};
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] { body.field("uid", victim.uid); });
    body.key("status").object(
        [&] { write_condition(body, "DisruptionTarget", "True", why, victim.generation, true); });
  };
  return {"PATCH", pod_path(victim) + "/status", json_object(fields), kStrategicPatch};
}

Call delete_call(const PodRef& victim) {
  return {"DELETE", pod_path(victim), json_object([&](Writer& body) {
            body.key("preconditions").object([&] { body.field("uid", victim.uid); });
          })};
}

std::string claim_path(const Name& claim) {
  return path_of(*find_kind("PersistentVolumeClaim", "v1"), claim);
}

std::string volume_path(const Symbol& volume) {
  return path_of(*find_kind("PersistentVolume", "v1"), {{}, volume});
}

Call reserve_call(const Symbol& volume, std::string_view version, const Name& claim,
                  const Symbol& claim_uid) {
  const auto fields = [&](Writer& body) {
    write_annotated(body, version, "pv.kubernetes.io/bound-by-controller", "yes");
    body.key("spec").object([&] {
      write_reference(body, "claimRef", "PersistentVolumeClaim", claim, claim_uid.str());
    });
  };
  return {"PATCH", volume_path(volume), json_object(fields), kMergePatch};
}

Call select_node_call(const Name& claim, std::string_view version, const Symbol& node) {
  const auto fields = [&](Writer& body) {
    write_annotated(body, version, kSelectedNode, node.str());
  };
  return {"PATCH", claim_path(claim), json_object(fields), kMergePatch};
}

Call event_call(const Event& event, std::string_view instance) {
  struct Words {
    const char* type;
    const char* reason;
    const char* action;
  };
  constexpr std::array kWords{Words{"Normal", "Scheduled", "Binding"},
                              Words{"Warning", "FailedScheduling", "Scheduling"},
                              Words{"Normal", "Preempted", "Preempting"}};
  // The API refuses a longer one.
  constexpr std::size_t kLongestNote = 1024;
  constexpr Kind kEvent{"Event", "events.k8s.io/v1", "events", true, nullptr};
  const Words words = kWords[static_cast<std::size_t>(event.reason)];
  return {"POST", path_of(kEvent, {event.pod.name.ns, {}}), json_object([&](Writer& body) {
            body.field("apiVersion", kEvent.api_version).field("kind", kEvent.name);
            body.key("metadata").object([&] { body.field("name", event_name(event.pod)); });
            body.field("type", words.type).field("reason", words.reason);
            body.field("action", words.action).field("note", shortened(event.note, kLongestNote));
            body.field("eventTime", event.time).field("reportingController", event.scheduler);
            body.field("reportingInstance", instance);
            write_reference(body, "regarding", "Pod", event.pod.name, event.pod.uid);
            if (const std::optional<PodRef>& related = event.related) {
              write_reference(body, "related", "Pod", related->name, related->uid);
            }
          })};
}

}  // namespace berth::kube
