#include "kube/saving/saved_workloads.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <set>

#include "kube/admission/ownership.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

void write_true_condition(Writer& writer, std::string_view type, std::string_view message) {
  writer.key("conditions").begin_array().object([&] {
    writer.field("type", type).field("status", "True").field("message", message);
  });
  writer.end_array();
}

void write_template_resources(Writer& writer, const Workload& workload) {
  const PodSpec& spec = *workload.pod.spec;
  std::vector<std::string_view> path{"template", "spec"};
  if (workload.kind == kCronJob) path.insert(path.begin(), {"jobTemplate", "spec"});
  for (const std::string_view key : path) writer.key(key).begin_object();
  encode_resources(writer, *spec.pod_level);
  for (const std::string_view key : {"initContainers", "containers"}) {
    std::vector<Container> some = spec.containers;
    std::erase_if(some, [&](const Container& each) {
      return (each.role == Container::Role::kApp) != (key == "containers");
    });
    if (some.empty()) continue;
    writer.array(key, some, [&](const Container& each) {
      writer.object(
          [&] { encode_resources(writer.field("name", each.name.str()), each.resources); });
    });
  }
  for (std::size_t depth = 0; depth < path.size(); ++depth) writer.end_object();
}

class WorkloadSaver {
 public:
  WorkloadSaver(ItemWriter& items, const Sources& sources, const Cluster& before,
                const Scenario& after)
      : items_(items),
        sources_(sources),
        before_(before.catalog()),
        after_(after.cluster().catalog()),
        refused_(after.arrivals().refused_objects) {
    before.pods().for_each([&](PodId, const Pod& pod) { count(pod, &Counts::before); });
    after.cluster().pods().for_each([&](PodId, const Pod& pod) {
      count(pod, &Counts::after);
      // A pod that has failed without a message is one whose eviction has failed its Job.
      if (pod.phase != Phase::kFailed || !pod.failure.empty() || pod.is_terminating()) return;
      const std::optional<PodId> was = before.pods().find(pod.ns, pod.name);
      if (!was || !before.pod(*was).is_finished()) failed_jobs_.insert(job_of(after_, pod));
    });
  }

  std::vector<Unchecked> run() && {
    for (const Sources::Entry& source : sources_.all()) {
      if (source.is_custom) {
        save_custom(source);
      } else if (parse_workload_kind(source.kind.str())) {
        save(source, *after_.find<Workload>(source.key));
      }
    }
    for (const auto& [key, workload] : after_.all<Workload>()) {
      if (before_.find<Workload>(key) != nullptr) continue;
      Workload between = workload;
      between.replicas = counts_of(workload).after;
      if (between.replicas != 0) items_.encode(between.kind_name(), between);
    }
    return std::move(gaps_);
  }

 private:
  // Of the pods that a workload controls itself, those that it counts.
  struct Counts {
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  void count(const Pod& pod, std::int64_t Counts::* side) {
    if (pod.is_finished() || pod.is_terminating()) return;
    ++(counts_[{pod.controller->kind, Name{pod.ns, pod.controller->name}}].*side);
  }
  Counts counts_of(const Workload& workload) {
    return counts_[{Symbol(workload.kind_name()), workload.name}];
  }

  std::optional<std::int64_t> replicas_of(const Workload& workload) {
    if (workload.kind == kDaemonSet || workload.kind == kJob || workload.kind == kCronJob) {
      return std::nullopt;
    }
    const Counts counts = counts_of(workload);
    const bool follows_owner = after_.find(workload.name.ns, *workload.controller) != nullptr;
    return follows_owner && counts.after != counts.before ? counts.after : workload.replicas;
  }

  void save(const Sources::Entry& source, const Workload& now) {
    // A quota has kept it from being created, and will again.
    if (refused_.contains(now.reference())) return items_.copy(source);
    const Workload& read = *before_.find<Workload>(source.key);
    const auto write_spec = [&](Writer& writer) {
      if (const std::optional<std::int64_t> replicas = replicas_of(now)) {
        writer.field("replicas", *replicas);
      }
      // Kueue suspends a new Job as it is created.
      if (now.kind == kJob && !now.queue.empty()) writer.field("suspend", true);
      if (now.pod.spec != read.pod.spec) write_template_resources(writer, now);
    };
    const auto write_status = [&](Writer& writer) {
      if (failed_jobs_.contains(&now)) return write_true_condition(writer, "Failed", "");
      if (source.is_manifest && !now.create_failure.empty()) {
        write_true_condition(writer, "ReplicaFailure", now.create_failure);
      }
      const std::int64_t failures = read.failure_policy.retries - now.failure_policy.retries;
      if (failures == 0 || now.kind != kJob) return;
      writer.field("failed",
                   JsonParser().parse(source.json)["status"]["failed"].integer() + failures);
    };
    items_.store(source, {with_uid(source, now.uid), write_spec, write_status});
    if (!now.refusal.empty()) {
      note(now, "is saved as if the API server took it, but it would not: " + now.refusal);
    }
  }

  // Without a uid, the object would pass for a manifest and be applied again.
  static std::function<void(Writer&)> with_uid(const Sources::Entry& source, const Symbol& uid) {
    if (!source.is_manifest) return {};
    return [uid](Writer& writer) { writer.field("uid", uid.empty() ? "saved" : uid.str()); };
  }

  // The table of custom resources leads from an object to its workloads, and not back.
  void save_custom(const Sources::Entry& source) {
    ItemWriter::Patch patch{with_uid(source, {})};
    for (const auto& [key, now] : after_.in<Workload>(source.key.ns)) {
      const Workload* read = before_.find<Workload>(key);
      const bool is_own = now.custom_kind == source.kind && now.name == source.key;
      const bool is_part = now.custom_kind == source.kind &&
                           now.name.name.str().starts_with(source.key.name.str() + "-");
      if (read == nullptr || (!is_own && !is_part)) continue;
      if (now.pod.spec != read->pod.spec) note(now, "is saved with its former requests");
      if (now.replicas == read->replicas) continue;
      if (is_own && JsonParser().parse(source.json)["spec"]["replicas"]) {
        patch.spec = [count = now.replicas](Writer& writer) { writer.field("replicas", count); };
      } else {
        note(now, "is saved with its former number of replicas");
      }
    }
    items_.store(source, patch);
  }

  void note(const Workload& workload, std::string_view clause) {
    gaps_.push_back({Unchecked::Kind::kApproximate, workload.reference(),
                     fmt::format("{} {}", workload.reference(), clause)});
  }

  ItemWriter& items_;
  const Sources& sources_;
  const Catalog& before_;
  const Catalog& after_;
  const std::map<std::string, std::string>& refused_;
  absl::flat_hash_map<std::pair<Symbol, Name>, Counts> counts_;
  std::set<const Workload*> failed_jobs_;
  std::vector<Unchecked> gaps_;
};

}  // namespace

std::vector<Unchecked> save_workloads(ItemWriter& items, const Sources& sources,
                                      const Cluster& before, const Scenario& after) {
  return WorkloadSaver(items, sources, before, after).run();
}

}  // namespace berth::kube
