// RayCluster, and RayJob, which makes one.

#include <fmt/core.h>

#include <algorithm>

#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

constexpr std::string_view kSubmitterResources =
    R"({"requests":{"cpu":"500m","memory":"200Mi"},"limits":{"cpu":"1","memory":"1Gi"}})";

// A patch for a template. `list` is containers or initContainers.
std::string with_container(std::string_view list, std::string_view name,
                           std::string_view resources) {
  return fmt::format(R"({{"spec":{{"{}":[{{"name":"{}","image":"unknown","resources":{}}}]}}}})",
                     list, name, resources);
}

class RayReader {
 public:
  RayReader(JobBuilder& job, Value spec, std::string cluster)
      : job_(job),
        spec_(spec),
        cluster_(std::move(cluster)),
        autoscales_(spec["enableInTreeAutoscaling"].boolean()) {}

  void read(std::vector<std::string> head_patches) {
    JobBuilder::Pods head = pods_of("head", "headgroup", spec_.require("headGroupSpec"));
    head.patches = std::move(head_patches);
    head.is_numbered = false;
    if (autoscales_) {
      const Value own = spec_["autoscalerOptions"]["resources"];
      head.patches.push_back(
          with_container("containers", "autoscaler",
                         own ? own.json() : R"({"limits":{"cpu":"500m","memory":"512Mi"}})"));
      job_.approximate("its autoscaler decides how many workers run");
    }
    job_.add(head);
    for (const Value group : spec_["workerGroupSpecs"].items()) add_workers(group);
    form_group();
  }

 private:
  JobBuilder::Pods pods_of(const std::string& type, const std::string& group, Value spec) const {
    const std::string name = type == "head" ? type : fmt::format("{}-{}", group, type);
    return {.name = name,
            .pod_template = spec.require("template"),
            .selector = {{"ray.io/cluster", cluster_},
                         {"ray.io/node-type", type},
                         {"ray.io/group", group}},
            .labels = {{"ray.io/is-ray-node", "yes"}},
            .stem = fmt::format("{}-{}", cluster_, name)};
  }

  void add_workers(Value group) {
    if (group["suspend"].boolean()) return;
    const std::int32_t least = decode_int32(group["minReplicas"], 0);
    const std::int32_t most =
        decode_int32(group["maxReplicas"], least, std::numeric_limits<std::int32_t>::max());
    const std::int64_t hosts = decode_int32(group["numOfHosts"], 0, 1);
    JobBuilder::Pods pods =
        pods_of("worker", std::string(group.require("groupName").string()), group);
    pods.count = hosts * std::clamp(decode_int32(group["replicas"], 0), least, most);
    pods.patches = {with_container("initContainers", "wait-gcs-ready",
                                   R"({"limits":{"cpu":"200m","memory":"256Mi"}})")};
    job_.add(pods);
    needed_ += autoscales_ ? hosts * least : pods.count;
  }

  // The operator, and not the template, may name the scheduler.
  void form_group() {
    const Value labels = job_.object()["metadata"]["labels"];
    std::optional<GroupDialect> dialect = job_.gang_scheduler();
    if (labels["volcano.sh/queue-name"] || labels["ray.io/scheduler-name"].string() == "volcano") {
      dialect = GroupDialect::kVolcano;
    } else if (labels["kai.scheduler/queue"]) {
      dialect = GroupDialect::kKai;
    } else if (const Value flag = labels["ray.io/gang-scheduling-enabled"]; flag && !dialect) {
      if (flag.string() != "false") dialect = GroupDialect::kCoscheduling;
    }
    if (dialect) {
      GroupRules rules = job_.plain_rules(*dialect);
      rules.min_count = needed_;
      const bool is_volcano = dialect == GroupDialect::kVolcano;
      JobBuilder::form_group(job_.roles(), *dialect,
                             is_volcano ? fmt::format("ray-{}-pg", job_.name()) : job_.name(),
                             rules);
    }
    JobBuilder::extend_kueue_group(job_.roles());
  }

  JobBuilder& job_;
  Value spec_;
  std::string cluster_;
  bool autoscales_;
  // The head, and the workers that must start with it.
  std::int64_t needed_ = 1;
};

// It starts once the cluster is up, so it is in no gang.
void add_ray_submitter(JobBuilder& job, Value spec) {
  JsonParser parser;
  const Value own = spec["submitterPodTemplate"];
  job.add({.name = "submitter",
           .pod_template = own ? own
                               : parser.parse(with_container("containers", "ray-job-submitter",
                                                             kSubmitterResources)),
           .selector = {{"job-name", job.name()}},
           .labels = {{"batch.kubernetes.io/job-name", job.name()}},
           .stem = job.name(),
           .is_numbered = false});
}

}  // namespace

void read_ray_cluster(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  job.suspend_if(spec["suspend"].boolean());
  RayReader(job, spec, job.name()).read({});
}

void read_ray_job(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  const Value status = job.object()["status"];
  const std::string_view state = status["jobDeploymentStatus"].string();
  if (state == "Complete" || state.ends_with("Failed")) return;
  job.suspend_if(spec["suspend"].boolean());
  const std::string_view mode = spec["submissionMode"].string();
  if (spec["clusterSelector"].size() == 0) {
    const Value cluster = status["rayClusterName"];
    std::vector<std::string> patches;
    if (mode == "SidecarMode") {
      patches.push_back(with_container("containers", "ray-job-submitter", kSubmitterResources));
    }
    RayReader(job, spec.require("rayClusterSpec"),
              cluster ? std::string(cluster.string()) : job.name())
        .read(std::move(patches));
  }
  // One that runs has its submitter, or has no more need of it.
  if ((mode.empty() || mode == "K8sJobMode") && state != "Running") add_ray_submitter(job, spec);
}

}  // namespace berth::kube
