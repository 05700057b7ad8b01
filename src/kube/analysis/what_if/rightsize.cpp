#include "kube/analysis/what_if/rightsize.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/ownership.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/ties.h"
#include "kube/analysis/what_if/resizing.h"

namespace berth::kube::what_if {
namespace {

Amounts compute_part(const Amounts& amounts) {
  Amounts part;
  for (const ResourceName& resource : {kCpu, kMemory}) part.at(resource) = amounts[resource];
  return part;
}

class Rightsizer {
 public:
  Rightsizer(Simulation& simulation, double margin, Rightsizing& result)
      : simulation_(simulation), cluster_(simulation.cluster()), margin_(margin), result_(result) {
    const Catalog& catalog = cluster_.catalog();
    for (const auto& [name, autoscaler] : catalog.all<Autoscaler>()) {
      autoscaled_[{name.ns, autoscaler.target.name.str()}].insert(autoscaler.utilizations.begin(),
                                                                  autoscaler.utilizations.end());
    }
    for (const auto& [key, workload] : catalog.all<Workload>()) {
      const Workload* owner = catalog.find(key.ns, *workload.controller);
      const bool is_part = owner != nullptr && owner->kind != WorkloadKind::kCronJob;
      if (is_part && owner->pod.spec != workload.pod.spec) continue;
      templates_[(is_part ? owner : &workload)->reference()].push_back(&workload);
    }
    cluster_.pods().for_each([&](PodId, const Pod& pod) {
      if (pod.holds_room()) result_.requested += compute_part(pod.footprint().requests);
    });
  }

  void run(const Usage& usage) {
    const Quotas quotas(cluster_);
    for (const WorkloadUsage& workload : usage.workloads) {
      if (workload.samples == 0) {
        result_.unmetered.push_back(workload.object);
      } else {
        resize(workload);
      }
    }
    const auto share = [&](const Rightsizing::Row& row) {
      double sum = 0;
      for (const auto& [resource, amount] : row.freed) {
        sum += static_cast<double>(amount) /
               static_cast<double>(std::max<Amount>(result_.requested[resource], 1));
      }
      return sum;
    };
    std::ranges::stable_sort(result_.rows, std::greater(), share);
    compare_quotas(quotas);
    move_outgrown();
  }

 private:
  std::set<Symbol> autoscaled_by(const Pod& pod, const std::string& object) const {
    const std::string name = object.substr(object.rfind('/') + 1);
    auto found = autoscaled_.find({pod.ns, name});
    // The input may lack its Deployment.
    if (found == autoscaled_.end() && object.starts_with("replicaset/")) {
      found = autoscaled_.find({pod.ns, name.substr(0, name.rfind('-'))});
    }
    return found != autoscaled_.end() ? found->second : std::set<Symbol>();
  }

  void compare_quotas(const Quotas& before) {
    const Quotas after(cluster_);
    for (const auto& [ns, accounts] : after.accounts()) {
      for (std::size_t i = 0; i < accounts.size(); ++i) {
        for (std::size_t j = 0; j < accounts[i].lines.size(); ++j) {
          const QuotaAccount::Line& line = accounts[i].lines[j];
          if (line.used <= std::max(line.hard, before.accounts().at(ns)[i].lines[j].used)) continue;
          result_.over_quota.push_back(
              fmt::format("{} allows {} of {}, and that would be {}",
                          reference_to("ResourceQuota", accounts[i].quota->name), line.hard.str(),
                          line.name, line.used.str()));
        }
      }
    }
  }

  void resize(const WorkloadUsage& usage) {
    const Pod sample = *youngest_of(cluster_, usage.pods);
    Resizing resizing(cluster_.catalog(), sample.ns, usage, margin_,
                      autoscaled_by(sample, usage.object));
    Rightsizing::Row& row = result_.rows.emplace_back(describe(usage, sample.spec, resizing));
    for (const PodId id : usage.pods) {
      const Pod& pod = cluster_.pod(id);
      const Interned<PodSpec> spec = resizing.resized(pod.spec);
      bool grows = false;
      for (const ResourceName& resource : {kCpu, kMemory}) {
        const Amount less = pod.footprint().requests[resource] - spec->footprint.requests[resource];
        if (pod.holds_room()) row.freed.at(resource) = saturated_sum(row.freed[resource], less);
        grows |= less < 0;
      }
      if (grows && pod.holds_room()) grown_.push_back(id);
      if (spec != pod.spec) cluster_.update(id, [&](Pod& changed) { changed.spec = spec; });
    }
    row.notes.assign(resizing.notes().begin(), resizing.notes().end());
    result_.freed += row.freed;
    for (const Workload* workload : templates_[usage.object]) {
      if (workload->flaw.empty()) resize_template(*workload, *resizing.resized(sample.spec));
    }
  }

  static Rightsizing::Row describe(const WorkloadUsage& usage, const Interned<PodSpec>& before,
                                   Resizing& resizing) {
    const Interned<PodSpec> after = resizing.resized(before);
    Rightsizing::Row row{.object = usage.object,
                         .pods = std::ssize(usage.pods),
                         .samples = usage.samples,
                         .pod = {compute_part(before->footprint.requests), compute_part(usage.peak),
                                 compute_part(after->footprint.requests)},
                         .freed = compute_part({})};
    for (std::size_t i = 0; i < before->containers.size(); ++i) {
      const Container& container = before->containers[i];
      const auto used = usage.containers.find(container.name);
      if (used == usage.containers.end() && container == after->containers[i]) continue;
      row.containers.push_back(
          {container.name,
           {compute_part(to_amounts(container.resources.requests)),
            compute_part(used != usage.containers.end() ? used->second : Amounts()),
            compute_part(to_amounts(after->containers[i].resources.requests))}});
    }
    return row;
  }

  // So that its later pods are like these.
  void resize_template(Workload workload, const PodSpec& resized) {
    workload.pod.spec = respec(workload.pod.spec, [&](PodSpec& spec) {
      if (!spec.pod_level.empty()) spec.pod_level = resized.pod_level;
      for (Container& container : spec.containers) {
        const auto like = std::ranges::find(resized.containers, container.name, &Container::name);
        if (like != resized.containers.end()) container.resources = like->resources;
      }
    });
    cluster_.put(Object(std::move(workload)));
  }

  // No node is left with more requested than it has. Pods that can go elsewhere go first.
  void move_outgrown() {
    std::ranges::stable_partition(grown_,
                                  [&](PodId id) { return !belongs_to_node(cluster_.pod(id)); });
    std::set<PodId> moved;
    for (const PodId id : grown_) {
      const HostId host = *cluster_.host_of(id);
      const bool is_over =
          cluster_.ledger().free(kCpu, host) < 0 || cluster_.ledger().free(kMemory, host) < 0;
      if (!is_over || !cluster_.nodes().contains(host)) continue;
      if (belongs_to_node(cluster_.pod(id))) {
        evict(cluster_, id);
      } else {
        unbind_pod(cluster_, id);
      }
      moved.insert(id);
    }
    result_.outgrown = std::ssize(moved);
    for (const Outcome& outcome :
         simulation_.schedule(simulation_.waiting(), {Ask::Otherwise::kExplain})) {
      if (outcome.runs()) {
        simulation_.start(outcome.pod);
        result_.unblocked += moved.contains(outcome.pod) ? 0 : 1;
      } else if (moved.contains(outcome.pod)) {
        result_.stranded.push_back(simulation_.stranded(outcome));
      }
    }
  }

  Simulation& simulation_;
  Cluster& cluster_;
  double margin_;
  Rightsizing& result_;
  std::map<std::pair<Symbol, std::string>, std::set<Symbol>> autoscaled_;
  // By reference: the workload, and the parts of it that have the same template.
  std::map<std::string, std::vector<const Workload*>> templates_;
  // The pods on nodes that ask for more than they did.
  std::vector<PodId> grown_;
};

void note_what_is_unseen(Rightsizing& result) {
  using enum Unchecked::Kind;
  result.unchecked.push_back(
      {kMetrics, "",
       result.moments == 1
           ? "one sample of metrics is no peak, and a pod may need far more at other times. Take "
             "snapshots at the busiest hours, and give each with -f"
           : fmt::format(
                 "about {} samples of each pod{} miss any peak between them", result.moments,
                 result.span == 0 ? "" : ", over " + describe_duration(result.span) + ",")});
  if (result.unmetered.empty()) return;
  result.unchecked.push_back(
      {kMetrics, "",
       fmt::format("the requests of {} stay, since no pod of theirs that is ready has a sample",
                   list_some(result.unmetered, 3))});
}

}  // namespace

Rightsizing rightsize(Scenario& scenario, const RightsizePlan& plan, const OnResult& on_result) {
  Simulation simulation(scenario);
  Rightsizing result{.margin = plan.margin, .backlog = simulation.settle()};
  const Usage usage = gather_usage(simulation.cluster(), plan.earlier_usage);
  if (std::ranges::all_of(usage.workloads, [](const auto& each) { return each.samples == 0; })) {
    throw InputError(
        "the input has no PodMetrics of any pod that is ready. `berth snapshot` takes them if the "
        "cluster has a metrics server, and so does `kubectl get podmetrics -A -o json`");
  }
  result.moments = usage.moments;
  result.span = usage.span;
  Rightsizer(simulation, plan.margin, result).run(usage);
  result.repack = repack(simulation, plan.hosts, plan.delete_emptydir_data, on_result);
  note_what_is_unseen(result);
  return result;
}

}  // namespace berth::kube::what_if
