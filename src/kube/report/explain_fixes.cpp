#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "document/value.h"
#include "kube/report/explain_parts.h"
#include "kube/report/shell_word.h"

namespace berth::kube {
namespace {

// The API server refuses most changes to a pod, and to a Job's template.
bool is_patched_in_place(const Replicas& replicas) {
  return replicas.kind != "Pod" && replicas.kind != "Job";
}

// Kubernetes refuses most changes to a PodGroup of its own, too.
std::string patch_command(const PodGroup& group, const std::string& patch) {
  if (group.dialect == GroupDialect::kNative) {
    return "kubectl patch --local -f FILE --type merge -o yaml -p " + shell_word(patch);
  }
  const std::string& api = group.api_version.str();
  return fmt::format("kubectl patch {} {} -n {} --type merge -p {}",
                     shell_word("podgroups." + api.substr(0, api.find('/'))),
                     shell_word(group.name.name.str()), shell_word(group.name.ns.str()),
                     shell_word(patch));
}

std::string patch_command(const Replicas& replicas, const Fix& fix) {
  const std::string& patch = *fix.patch;
  if (fix.group) return patch_command(*fix.group, patch);
  if (!is_patched_in_place(replicas)) {
    return "kubectl patch --local -f FILE -o yaml -p " + shell_word(patch);
  }
  return fmt::format("kubectl patch {} {} -n {} -p {}", absl::AsciiStrToLower(replicas.kind.str()),
                     shell_word(replicas.name.name.str()), shell_word(replicas.name.ns.str()),
                     shell_word(patch));
}

// What else it takes for a patch to have its effect. Empty if nothing.
std::string after_patching(const Replicas& replicas, const Cluster& cluster) {
  const std::string& kind = replicas.kind.str();
  if (!is_patched_in_place(replicas)) {
    return fmt::format(
        "Kubernetes refuses such a change to a {}, so patch its manifest (FILE) and create it "
        "again.",
        kind);
  }
  const auto is_stored = [&](PodId id) { return cluster.pod(id).origin == Origin::kCluster; };
  if (std::ranges::none_of(replicas.pods, is_stored)) return "";
  if (kind == "CronJob") return "A patch holds from its next run on.";
  const Workload* workload = replicas.workload;
  if (workload != nullptr && (workload->strategy.paused || workload->strategy.partition != 0)) {
    return fmt::format("A patch reaches all of its pods only once you {}.",
                       workload->strategy.paused ? "resume it" : "set its partition to 0");
  }
  if (kind == "ReplicaSet" || kind == "ReplicationController" ||
      (workload != nullptr && workload->strategy.type == UpdateStrategy::Type::kOnDelete)) {
    return "A patch holds for new pods only, so delete those that it has.";
  }
  return fmt::format(
      "A patch replaces all of its pods{}.{}",
      kind == "StatefulSet" ? ", but you may have to delete one that is pending" : "",
      workload != nullptr ? " `berth what-if rollout` says whether that completes." : "");
}

}  // namespace

void write_fixes(Writer& writer, const Cluster& cluster, const Explanation& explanation) {
  JsonParser parser;
  writer.array("fixes", explanation.fixes, [&](const Fix& fix) {
    writer.object([&] {
      write_node(writer.field("description", fix.description()), "node", cluster, fix.host);
      write_pods(writer, "victims", cluster, fix.victims);
      if (!fix.moves.empty()) {
        writer.array("moves", fix.moves, [&](const Move& move) {
          writer.object([&] {
            write_node(writer.field("pod", cluster.pod(move.pod).full_name()), "to", cluster,
                       move.to);
          });
        });
      }
      if (!fix.patch) return;
      writer.field("object", fix.group ? reference_to("PodGroup", fix.group->name)
                                       : explanation.replicas.reference());
      writer.field(fix.changes_cluster() ? "partialPatch" : "patch", parser.parse(*fix.patch));
      writer.field("command", patch_command(explanation.replicas, fix));
    });
  });
}

void show_fixes(Page& page, const Cluster& cluster, const Explanation& explanation) {
  const Replicas& replicas = explanation.replicas;
  const std::string all =
      replicas.wanted() == 2 ? "both replicas" : fmt::format("all {} replicas", replicas.wanted());
  const bool is_group = explanation.group && !explanation.group->fate.message.empty();
  const bool is_alone = replicas.wanted() <= 1;
  const Workload* workload = replicas.workload;
  if (workload != nullptr && workload->kind == WorkloadKind::kDeployment && !explanation.is_yes() &&
      replicas.wanted() > workload->replicas) {
    page.gap();
    page.paragraph(
        fmt::format(
            "A rollout is under way, so it has {} for its {}. `berth what-if rollout` looks "
            "for a setting that lets it finish.",
            counted(replicas.wanted(), "pod"), counted(workload->replicas, "replica")),
        Tone::kWarning);
  }
  if (explanation.fixes.empty()) {
    const bool fits_nowhere = explanation.examination.profile != nullptr &&
                              explanation.examination.decision.status() == Status::kUnschedulable;
    const bool is_incomplete =
        is_group &&
        explanation.group->waiting < explanation.group->fate.min_count.value_or(kMaxReplicas) -
                                         explanation.group->fate.placed;
    if (is_alone || !fits_nowhere || is_incomplete || replicas.kind == "DaemonSet") return;
    page.gap();
    page.paragraph(fmt::format("No change that berth tried makes {} fit. `berth what-if add-nodes "
                               "--like NODE` says whether more nodes would.",
                               all),
                   Tone::kFaint);
    return;
  }

  page.heading(fmt::format("What would make {} {}, each one tried",
                           is_group   ? "the group"
                           : is_alone ? "it"
                                      : all,
                           is_group ? "start" : "fit"));
  if (explanation.ahead != 0) {
    page.paragraph(
        fmt::format("Each fix leaves room for {} that would be placed first.",
                    counted(static_cast<std::int64_t>(explanation.ahead), "other pending pod")),
        Tone::kFaint);
  }
  std::size_t number = 0;
  for (const Fix& fix : explanation.fixes) {
    const std::string goes =
        is_alone ? ": the pending pod then goes to " + cluster.node(fix.host).name.str() : "";
    page.paragraph(fmt::format("{}. {}{}", ++number, fix.description(), goes), Tone::kPlain, 0, 3);
    // A hanging indent as wide as the page keeps the command on one line, so it can be pasted.
    if (fix.patch) {
      page.paragraph(patch_command(replicas, fix), Tone::kFaint, 3, TextPage::kWidth);
    }
  }
  if (std::ranges::any_of(explanation.fixes, &Fix::changes_claim_template)) {
    page.paragraph("A pod keeps the claim that it has, so replace the pods after their template.",
                   Tone::kFaint);
  }
  if (std::ranges::none_of(explanation.fixes,
                           [](const Fix& fix) { return fix.patch && !fix.group; })) {
    return;
  }
  if (const std::string note = after_patching(replicas, cluster); !note.empty()) {
    page.paragraph(note, Tone::kFaint);
  }
}

}  // namespace berth::kube
