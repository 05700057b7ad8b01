// What surrounds the pod that is explained: its workload, and what others say of it.

#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/explain_parts.h"

namespace berth::kube {
namespace {

std::string headline_of(const Explanation::Whole& whole, const Cluster& cluster) {
  const std::int64_t placed = whole.running + whole.not_starting;
  std::string text = fmt::format("{}: {} of {} {} a node", whole.reference, placed,
                                 counted(whole.wanted, whole.is_composite ? "pod" : "replica"),
                                 placed == 1 ? "gets" : "get");
  if (!whole.victims.empty()) text += ", by preempting " + list_pods(cluster, whole.victims, 5);
  if (whole.not_starting != 0) {
    text += fmt::format(", but {} will not start there", whole.not_starting);
  }
  if (!whole.refusal.empty()) text += ", but the API server refuses this version: " + whole.refusal;
  return text + ".";
}

// Empty if `berth schedule` does with the pod what the explanation says.
std::string in_schedule_of(const Explanation& explanation, const Cluster& cluster) {
  if (!explanation.in_schedule) return "";
  const Outcome& fate = *explanation.in_schedule;
  const std::string_view lead =
      "With the other pending pods placed too, as by `berth schedule`, it";
  if (!fate.host) {
    return fmt::format("{} {}: {}", lead, explanation.current ? "loses its node" : "gets no node",
                       fate.message.str());
  }
  std::string text =
      fmt::format("{} {} to {}", lead, explanation.current ? "is preempted, and goes" : "goes",
                  cluster.node(*fate.host).name.str());
  if (!fate.victims.empty()) text += " by preempting " + list_pods(cluster, fate.victims, 5);
  if (!fate.runs()) text += ", where it will not start: " + fate.message.str();
  return text + ".";
}

std::string object_of(const WarningEvent& event) {
  return reference_to(event.kind.str(), event.about);
}

}  // namespace

void write_whole(Writer& writer, const Cluster& cluster, const Explanation& explanation) {
  if (!explanation.whole) return;
  const Explanation::Whole& whole = *explanation.whole;
  writer.key("workload").object([&] {
    writer.field("object", whole.reference).field("ok", explanation.is_yes());
    writer.field("replicas", whole.wanted).field("placed", whole.running + whole.not_starting);
    writer.field("notStarting", whole.not_starting);
    write_pods(writer, "victims", cluster, whole.victims);
    writer.field("headline", headline_of(whole, cluster));
  });
}

void show_whole(Page& page, const Cluster& cluster, const Explanation& explanation) {
  if (!explanation.whole) return;
  page.paragraph(headline_of(*explanation.whole, cluster),
                 explanation.is_yes() ? Tone::kStrong : Tone::kBad);
  page.gap();
}

void write_other_views(Writer& writer, const Cluster& cluster, const Explanation& explanation) {
  writer.key("inSchedule");
  if (const std::optional<Outcome>& fate = explanation.in_schedule) {
    writer.object([&] {
      write_node(writer.field("status", to_string(fate->status)), "node", cluster, fate->host);
      write_pods(writer.field("message", fate->message.str()), "victims", cluster, fate->victims);
      writer.field("account", in_schedule_of(explanation, cluster));
    });
  } else {
    writer.null();
  }
  const PodEvidence& evidence = explanation.evidence;
  writer.field_or_null("schedulerSaid", evidence.unscheduled);
  writer.field("schedulerDiffers", evidence.contradicts(explanation.message()));
  writer.array("events", evidence.events, [&](const WarningEvent* event) {
    writer.object([&] {
      writer.field("object", object_of(*event)).field("reason", event->says.reason);
      writer.field("message", event->says.message);
    });
  });
}

void show_other_views(Page& page, const Cluster& cluster, const Explanation& explanation) {
  if (explanation.in_schedule) {
    page.paragraph(in_schedule_of(explanation, cluster),
                   explanation.in_schedule->runs() ? Tone::kPlain : Tone::kWarning);
  } else if (explanation.ahead != 0 && !explanation.is_scheduled) {
    page.paragraph(
        fmt::format(
            "{} would be placed first, which may change this; `berth schedule` places them all.",
            counted(static_cast<std::int64_t>(explanation.ahead), "other pending pod")),
        Tone::kWarning);
  }
  const PodEvidence& evidence = explanation.evidence;
  if (evidence.contradicts(explanation.message())) {
    page.paragraph("The cluster's own scheduler last said: " + evidence.unscheduled,
                   Tone::kWarning);
    if (explanation.node()) {
      page.paragraph(
          "If the pod is still pending, believe the scheduler: the input may lack pods or volumes, "
          "or the scheduler may have another configuration.",
          Tone::kWarning);
    }
  }
  for (const WarningEvent* event : evidence.events) {
    page.paragraph(fmt::format("Event {} of {}: {}", event->says.reason, object_of(*event),
                               event->says.message),
                   Tone::kWarning, 0, 2);
  }
}

}  // namespace berth::kube
