// As in a cluster, one StatefulSet has all of the leaders, and each group's workers have their own.

#include <fmt/core.h>

#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

Symbol lws_key(std::string_view name) {
  return Symbol(fmt::format("leaderworkerset.sigs.k8s.io/{}", name));
}

class LeaderWorkerSetReader {
 public:
  explicit LeaderWorkerSetReader(JobBuilder& job)
      : job_(job),
        spec_(job.object().require("spec")),
        templates_(spec_.require("leaderWorkerTemplate")),
        groups_(decode_int32(spec_["replicas"], 0, 1)),
        size_(decode_int32(templates_["size"], 1, 1)),
        subgroup_size_(decode_int32(templates_["subGroupPolicy"]["subGroupSize"], 1, 0)) {}

  void read() {
    job_.know_only(spec_, {"replicas", "leaderWorkerTemplate", "rolloutStrategy", "startupPolicy",
                           "networkConfig"});
    job_.know_only(templates_,
                   {"leaderTemplate", "workerTemplate", "size", "restartPolicy", "subGroupPolicy",
                    "volumeClaimTemplates", "persistentVolumeClaimRetentionPolicy"});
    add_leaders();
    for (std::int64_t group = 0; group < groups_ && size_ > 1; ++group) add_workers(group);
    const std::optional<GroupDialect> scheduler = job_.gang_scheduler();
    std::vector<JobRole::Variation> leaders = job_.roles().front().workload.role->variations;
    for (std::int64_t group = 0; group < groups_; ++group) {
      // The leaders' role stands in for this group's leader.
      std::vector<CustomRole> members{{.workload = {.pod = job_.roles().front().workload.pod}}};
      if (size_ > 1) members.push_back(job_.roles()[group + 1]);
      form_group(members, leader_name(group), scheduler);
      leaders[group].labels.set(lws_key("group-key"), Symbol(key_of_group(group)));
      if (has_subgroup(0)) label_subgroup(group, 0, leaders[group].labels);
      leaders[group].group = members.front().workload.pod.spec->group;
      if (size_ > 1) job_.roles()[group + 1] = members.back();
    }
    Workload& all_leaders = job_.roles().front().workload;
    all_leaders.role =
        edited(all_leaders.role, [&](JobRole& role) { role.variations = std::move(leaders); });
    all_leaders.pod.spec = respec(all_leaders.pod.spec, [](PodSpec& spec) { spec.group = {}; });
  }

 private:
  std::string leader_name(std::int64_t group) const {
    return fmt::format("{}-{}", job_.name(), group);
  }
  std::string key_of_group(std::int64_t group) const {
    return hashed_key(job_.ns().str(), leader_name(group));
  }
  Symbol exclusive_level(std::string_view annotation) const {
    return symbol(job_.object()["metadata"]["annotations"][lws_key(annotation).str()]);
  }

  bool has_subgroup(std::int64_t worker) const {
    const Value policy = templates_["subGroupPolicy"]["subGroupPolicyType"];
    return subgroup_size_ != 0 && (worker != 0 || policy.string() != "LeaderExcluded");
  }
  // If the workers alone fill the subgroups, the leader is one more in the first.
  void label_subgroup(std::int64_t group, std::int64_t worker, Labels& labels) const {
    const bool is_leader_extra = (size_ - 1) % subgroup_size_ == 0 && size_ % subgroup_size_ != 0;
    const std::int64_t counted = is_leader_extra && worker != 0 ? worker - 1 : worker;
    const std::string subgroup = std::to_string(counted / subgroup_size_);
    labels.set(lws_key("subgroup-index"), Symbol(subgroup));
    labels.set(lws_key("subgroup-key"), Symbol(hashed_key(leader_name(group), subgroup)));
  }

  void keep_apart(CustomRole& role, std::int64_t worker) const {
    if (const Symbol level = exclusive_level("exclusive-topology"); !level.empty()) {
      make_exclusive(role, level, lws_key("group-key"));
    }
    const Symbol level = exclusive_level("subgroup-exclusive-topology");
    if (!level.empty() && has_subgroup(worker)) {
      make_exclusive(role, level, lws_key("subgroup-key"));
    }
  }

  void add_leaders() {
    const Value own = templates_["leaderTemplate"];
    CustomRole& role = job_.add(
        {.name = "leaders",
         .pod_template = own ? own : templates_.require("workerTemplate"),
         .count = groups_,
         .selector = {{lws_key("name").str(), job_.name()}, {lws_key("worker-index").str(), "0"}},
         .index_labels = {lws_key("group-index").str()},
         .stem = job_.name(),
         .is_serving = true,
         .claim_templates = templates_["volumeClaimTemplates"]});
    role.approximate_update = "berth replaces its pods one by one, and not a whole group at a time";
    keep_apart(role, 0);
  }

  void add_workers(std::int64_t group) {
    CustomRole& role =
        job_.add({.name = fmt::format("{}-workers", group),
                  .pod_template = templates_.require("workerTemplate"),
                  .count = size_ - 1,
                  .selector = {{lws_key("name").str(), job_.name()},
                               {lws_key("group-index").str(), std::to_string(group)}},
                  .labels = {{lws_key("group-key").str(), key_of_group(group)}},
                  .index_labels = {lws_key("worker-index").str()},
                  .stem = leader_name(group),
                  .first_ordinal = 1,
                  .is_serving = true,
                  .claim_templates = templates_["volumeClaimTemplates"]});
    keep_apart(role, 1);
    if (subgroup_size_ == 0) return;
    role.workload.role = edited(role.workload.role, [&](JobRole& workers) {
      for (std::int64_t i = 1; i < size_; ++i) {
        label_subgroup(group, i, workers.variations[i - 1].labels);
      }
    });
  }

  void form_group(std::span<CustomRole> members, std::string_view name,
                  std::optional<GroupDialect> scheduler) const {
    // The leaders' template could not tell which group each is in.
    edit_membership(members.front(), [&](Membership& membership) {
      if (membership.implied) membership.join(membership.dialect, name);
    });
    if (scheduler == GroupDialect::kVolcano || scheduler == GroupDialect::kKai) {
      GroupRules rules = job_.plain_rules(*scheduler);
      rules.min_count = spec_["startupPolicy"].string() == "LeaderReady" ? 1 : size_;
      JobBuilder::form_group(members, *scheduler, name, rules);
    }
    JobBuilder::extend_kueue_group(members);
  }

  JobBuilder& job_;
  Value spec_;
  Value templates_;
  std::int64_t groups_;
  std::int64_t size_;
  // 0 if there are no subgroups.
  std::int64_t subgroup_size_;
};

}  // namespace

void read_leader_worker_set(JobBuilder& job) { LeaderWorkerSetReader(job).read(); }

}  // namespace berth::kube
