// How a pod says which group it is in, by a field, a label or an annotation.

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

const Symbol kCoschedulingLabel{"scheduling.x-k8s.io/pod-group"};
const Symbol kOldCoschedulingLabel{"pod-group.scheduling.sigs.k8s.io"};
const Symbol kKueueGroupLabel{"kueue.x-k8s.io/pod-group-name"};

// Annotations hold their numbers as text.
std::int64_t count_in(Value text) {
  const std::optional<std::int64_t> count = parse_integer(trim(text.string()));
  if (!count || *count < 1 || *count > kMaxReplicas) {
    text.fail(fmt::format("{} is not a number of pods", text.json()));
  }
  return *count;
}

bool has_group_annotation(Value metadata) {
  for (const auto& [key, value] : metadata["annotations"].members()) {
    if (is_group_annotation(key)) return true;
  }
  return false;
}

class MembershipReader {
 public:
  MembershipReader(Value pod, const Labels& labels, const GroupOwner& owner)
      : spec_(pod["spec"]), metadata_(pod["metadata"]), labels_(labels), owner_(owner) {}

  Membership read() && {
    const bool is_member = by_field() || by_label() || by_volcano() || by_kai();
    add_kueue_parts();
    if (!is_member && !by_kueue()) return {};
    return std::move(result_);
  }

  // Empty unless it asks for a part of a GPU in a way that only KAI counts.
  std::string_view fraction_key() const {
    for (const std::string_view key : {"gpu-fraction", "gpu-memory"}) {
      if (is_for_kai() && own(key)) return key;
    }
    return {};
  }

 private:
  Value own(std::string_view key) const { return metadata_["annotations"][key]; }
  // Volcano and KAI also read the workload's.
  Value inherited(std::string_view key) const {
    return own(key) ? own(key) : owner_.metadata["annotations"][key];
  }
  std::string_view label(std::string_view key) const {
    for (const auto& [name, value] : labels_) {
      if (name == key) return value.str();
    }
    return {};
  }
  std::string_view first_label(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (!label(key).empty()) return label(key);
    }
    return {};
  }
  bool is_for_kai() const { return spec_["schedulerName"].string() == "kai-scheduler"; }

  // The whole training job, which the pod's own controller may be only a part of.
  std::string job_name() const {
    if (const auto set = label("leaderworkerset.sigs.k8s.io/name"); !set.empty()) {
      return fmt::format("{}-{}", set, label("leaderworkerset.sigs.k8s.io/group-index"));
    }
    const std::string_view job = first_label(
        {"jobset.sigs.k8s.io/jobset-name", "training.kubeflow.org/job-name", "ray.io/cluster"});
    return std::string(job.empty() ? owner_.name : job);
  }

  std::string_view role_name() const {
    if (label("leaderworkerset.sigs.k8s.io/worker-index") == "0") return "leader";
    return first_label({"jobset.sigs.k8s.io/replicatedjob-name",
                        "training.kubeflow.org/replica-type", "training.kubeflow.org/job-role",
                        "ray.io/group"});
  }

  bool join(GroupDialect dialect, std::string_view name) {
    if (!name.empty()) result_.join(dialect, name);
    return !name.empty();
  }

  bool imply(GroupDialect dialect, std::string_view name, GroupRules rules) {
    result_.implied = intern(std::move(rules));
    return join(dialect, name);
  }

  bool by_field() {
    using enum GroupDialect;
    if (const Value reference = spec_["workloadRef"]) {
      const std::string_view workload = reference.require("name").string();
      const std::string_view replica = reference["podGroupReplicaKey"].string();
      result_.entry = symbol(reference.require("podGroup"));
      result_.name = Symbol(fmt::format("{}-{}{}{}", workload, result_.entry.str(),
                                        replica.empty() ? "" : "-", replica));
      result_.key =
          group_key(kNative, fmt::format("{}/{}/{}", workload, result_.entry.str(), replica));
      result_.object = group_key(kNative, workload);
      return true;
    }
    if (join(kNative, spec_["schedulingGroup"]["podGroupName"].string())) return true;
    if (owner_.scheduling) {
      return imply(kNative, owner_.name, decode_native_rules(owner_.scheduling));
    }
    return owner_.metadata["annotations"][kGroupTemplate] &&
           imply(kNative, owner_.name, {.unsupported = Symbol(kLacksGroupTemplates)});
  }

  bool by_label() {
    return join(GroupDialect::kCoscheduling, label(kCoschedulingLabel.str())) ||
           join(GroupDialect::kOldCoscheduling, label(kOldCoschedulingLabel.str()));
  }

  Confinement annotated_tier() const {
    const Value mode = own("volcano.sh/network-topology-mode");
    const Value tier = own("volcano.sh/network-topology-highest-tier");
    if (!mode && !tier) return {};
    return volcano_confinement(!absl::EqualsIgnoreCase(std::string(mode.string()), "soft"),
                               Symbol(std::to_string(parse_integer(tier.string()).value_or(1))));
  }

  bool by_volcano() {
    using enum GroupDialect;
    const Value task = own("volcano.sh/task-spec");
    result_.part = Symbol(task ? task.string() : label("volcano.sh/task-spec"));
    if (const Value count = inherited("scheduling.volcano.sh/group-min-member")) {
      const Value queue = inherited("scheduling.volcano.sh/queue-name");
      result_.implied = intern(GroupRules{.min_count = count_in(count),
                                          .confinement = annotated_tier(),
                                          .queue = Symbol(queue ? queue.string() : kVolcanoQueue)});
    }
    return join(kVolcano, own("scheduling.k8s.io/group-name").string()) ||
           join(kVolcano, own("scheduling.volcano.sh/group-name").string()) ||
           (result_.implied && join(kVolcano, job_name()));
  }

  bool by_kai() {
    using enum GroupDialect;
    result_.part = Symbol(label("kai.scheduler/subgroup-name"));
    if (join(kKai, own("pod-group-name").string())) return true;
    if (!is_for_kai() || owner_.is_loose) return false;
    GroupRules rules = implied_kai_rules(owner_.metadata ? owner_.metadata : metadata_);
    if (rules.confinement.empty()) rules.confinement = implied_kai_rules(metadata_).confinement;
    if (const auto queue = label("kai.scheduler/queue"); !queue.empty()) {
      rules.queue = Symbol(queue);
    }
    const Value count = inherited("kai.scheduler/batch-min-member");
    rules.min_count = count ? count_in(count) : 1;
    if (const Value size = inherited("kai.scheduler/segment-size")) {
      result_.own_parts.push_back(
          {.name = Symbol(role_name()),
           .confinement =
               kai_confinement(inherited("kai.scheduler/topology"),
                               inherited("kai.scheduler/segment-topology-required-placement"),
                               inherited("kai.scheduler/segment-topology-preferred-placement")),
           .slice = count_in(size)});
    }
    const bool says_anything = count || !rules.confinement.empty() || !result_.own_parts.empty();
    return says_anything && imply(kKai, job_name(), std::move(rules));
  }

  void add_kueue_parts() {
    if (!metadata_["annotations"]) return;
    const Symbol any_topology = group_key(GroupDialect::kKueue, "");
    const Value shared = own("kueue.x-k8s.io/podset-group-name");
    const Symbol set(shared ? shared.string() : role_name());
    std::vector<GroupPart>& parts = result_.own_parts;
    const Confinement whole{symbol(own("kueue.x-k8s.io/podset-required-topology")),
                            symbol(own("kueue.x-k8s.io/podset-preferred-topology")), any_topology};
    if (!whole.empty()) parts.push_back({.name = set, .confinement = whole});
    // Kueue has then cut the slices itself, and has given each pod its domain.
    if (metadata_["uid"] && spec_["nodeSelector"]) return;

    const auto add_slices = [&](Value level, std::int64_t size) {
      // Without a size, each of a JobSet's Jobs is a slice.
      const std::string_view job = size == 0 ? label("jobset.sigs.k8s.io/job-index") : "";
      parts.push_back({.name = Symbol(fmt::format("{}/{}", role_name(), job)),
                       .confinement = {.required = symbol(level), .topology = any_topology},
                       .slice = size});
    };
    if (const Value level = own("kueue.x-k8s.io/podset-slice-required-topology")) {
      const Value size = own("kueue.x-k8s.io/podset-slice-size");
      add_slices(level, size ? count_in(size) : 0);
    }
    const Value list = own("kueue.x-k8s.io/podset-slice-required-topology-constraints");
    if (!list) return;
    try {
      JsonParser parser;
      for (const Value layer : parser.parse(list.string()).items()) {
        add_slices(layer.require("topology"), decode_int32(layer.require("size"), 1));
      }
    } catch (const InputError& error) {
      list.fail(fmt::format("expected a JSON list of topology and size: {}", error.what()));
    }
  }

  // Kueue admits all of a workload's pods at once.
  bool by_kueue() {
    using enum GroupDialect;
    if (const auto name = label(kKueueGroupLabel.str()); !name.empty()) {
      const Value count = own("kueue.x-k8s.io/pod-group-total-count");
      return imply(kKueue, name, count ? GroupRules{.min_count = count_in(count)} : GroupRules());
    }
    const bool asks =
        !result_.own_parts.empty() || own("kueue.x-k8s.io/podset-unconstrained-topology");
    return asks && !owner_.is_loose && imply(kKueue, job_name(), {});
  }

  Value spec_;
  Value metadata_;
  const Labels& labels_;
  const GroupOwner& owner_;
  Membership result_;
};

}  // namespace

bool is_group_annotation(std::string_view key) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"scheduling.k8s.io/group-", "scheduling.volcano.sh/", "volcano.sh/task-spec",
       "volcano.sh/network-topology-", "pod-group-name", "kai.scheduler/", "gpu-fraction",
       "gpu-memory", "kueue.x-k8s.io/pod", "alpha.jobset.sigs.k8s.io/",
       "leaderworkerset.sigs.k8s.io/"});
  return std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return key.starts_with(start); });
}

GroupRules implied_kai_rules(Value metadata) {
  const Value said = metadata["annotations"];
  const Value queue = metadata["labels"]["kai.scheduler/queue"];
  return {.confinement = kai_confinement(said["kai.scheduler/topology"],
                                         said["kai.scheduler/topology-required-placement"],
                                         said["kai.scheduler/topology-preferred-placement"]),
          .goes_whole = true,
          .queue = Symbol(queue ? queue.string() : kKaiQueue)};
}

void decode_membership(Value pod, const Labels& labels, const GroupOwner& owner,
                       Interned<PodSpec>& spec) {
  const bool may_be_member =
      spec->names_group || owner.scheduling || labels.find(kCoschedulingLabel) != nullptr ||
      labels.find(kOldCoschedulingLabel) != nullptr || labels.find(kKueueGroupLabel) != nullptr ||
      has_group_annotation(pod["metadata"]) || has_group_annotation(owner.metadata);
  if (!may_be_member) return;
  MembershipReader reader(pod, labels, owner);
  spec = respec(spec, [&](PodSpec& changed) {
    if (const std::string_view key = reader.fraction_key(); !key.empty()) {
      changed.unsupported = Symbol(fmt::format(
          "metadata.annotations: berth does not count the part of a GPU that {} asks for", key));
    }
    try {
      changed.group = intern(std::move(reader).read());
    } catch (const FieldError& error) {
      // Anybody may annotate a pod, and that must not end all questions about its cluster.
      if (!pod["metadata"]["uid"] && !owner.metadata["uid"]) throw;
      changed.unsupported = Symbol(error.what());
    }
  });
}

}  // namespace berth::kube
