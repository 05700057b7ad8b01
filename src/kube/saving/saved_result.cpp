#include "kube/saving/saved_result.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kube/admission/device_claims.h"
#include "kube/admission/object_quota.h"
#include "kube/analysis/what_if/simulation.h"
#include "kube/client/survey.h"
#include "kube/cluster/budgets.h"
#include "kube/model/encoding.h"
#include "kube/saving/saved_workloads.h"

namespace berth::kube {
namespace {

// An object that is as it was read is written as it was read. Any other comes from the books.
class ResultSaver {
 public:
  ResultSaver(Writer& writer, const Sources& sources, const Cluster& before, Scenario& scenario)
      : items_(writer),
        sources_(sources),
        before_(before),
        scenario_(scenario),
        simulation_(scenario),
        after_(scenario.cluster()) {}

  // Returns what could not be saved.
  std::vector<Unchecked> run() {
    start_placed_pods();
    for (const HostId host : after_.nodes_by_name()) save_node(after_.node(host));
    save_quotas();
    save_budgets();
    for (const Sources::Entry& source : sources_.all()) save_other(source);
    save_changing<StorageClass>("StorageClass");
    save_changing<Volume>("PersistentVolume");
    save_changing<Claim>("PersistentVolumeClaim");
    save_changing<CsiNode>("CSINode");
    save_changing<ResourceSlice>("ResourceSlice");
    save_changing<ResourceClaimTemplate>("ResourceClaimTemplate");
    save_changing<ResourceClaim>("ResourceClaim");
    std::vector<Unchecked> gaps = save_workloads(items_, sources_, before_, scenario_);
    after_.pods().for_each([this](PodId, const Pod& pod) { save_pod(pod); });
    return gaps;
  }

 private:
  static const Pod* pod_in(const Cluster& cluster, const Symbol& ns, std::string_view name) {
    const std::optional<PodId> id = cluster.pods().find(ns, name);
    return id ? &cluster.pod(*id) : nullptr;
  }

  bool is_as_read(const Pod& pod) const {
    const Pod* read = pod_in(before_, pod.ns, pod.name);
    return read != nullptr && *read == pod;
  }

  bool has_gone(const Symbol& node) const {
    return before_.find_node(node) && !after_.find_node(node);
  }

  void start_placed_pods() {
    after_.pods().for_each([this](PodId id, const Pod& pod) {
      if (pod.holds_room() && has_gone(pod.node)) return remove_pod(after_, id);
      if (!pod.holds_room() || pod.phase != Phase::kPending || pod.ready || is_as_read(pod)) return;
      if (simulation_.trouble_on_node(id).empty()) simulation_.start(id);
    });
    const auto note_change = [this](const Cluster& own, const Cluster& other) {
      own.pods().for_each([&](PodId, const Pod& pod) {
        const Pod* same = pod_in(other, pod.ns, pod.name);
        if (pod.holds_room() &&
            (same == nullptr || !same->holds_room() || same->node != pod.node)) {
          changed_nodes_.insert(pod.node);
        }
      });
    };
    note_change(before_, after_);
    note_change(after_, before_);
  }

  void save_node(const Node& node) {
    const std::optional<HostId> read = before_.find_node(node.name);
    if (!read || before_.node(*read) != node) return items_.encode("Node", node);
    items_.store(*sources_.find("Node", {{}, node.name}));
  }

  // A pod that was refused stays a manifest, or is left to its workload to make again.
  void save_pod(const Pod& pod) {
    const Pod* read = pod_in(before_, pod.ns, pod.name);
    const bool is_refused = pod.phase == Phase::kNew;
    if (read != nullptr && (*read == pod || (is_refused && read->phase == Phase::kNew))) {
      return items_.copy(*sources_.find("Pod", {pod.ns, Symbol(pod.name)}));
    }
    // The books mark a pod that has been deleted as finished.
    if (!is_refused && (!pod.is_finished() || !pod.failure.empty())) items_.encode("Pod", pod);
  }

  // Any drift between a quota's status and its pods stays as it was.
  void save_quotas() {
    // Admission charges these when it meets them again.
    for (const auto& [name, claim] : after_.catalog().all<Claim>()) {
      if (claim.is_new && !claim.bound && claim.refusal.empty() && claim.controller.empty()) {
        refund_object(after_, name.ns, quota_cost(claim));
      }
    }
    const Quotas read(before_, /*stored_only=*/true);
    const Quotas now(after_);
    for (const auto& [ns, accounts] : now.accounts()) {
      for (std::size_t i = 0; i < accounts.size(); ++i) {
        save_quota(read.accounts().at(ns)[i], accounts[i]);
      }
    }
  }

  void save_quota(const QuotaAccount& read, const QuotaAccount& now) {
    const ResourceQuota& quota = *now.quota;
    QuotaAmounts used = quota.reported.value_or(QuotaAmounts());
    for (const auto& [line, amount] : quota.counted) used[line] = amount;
    for (std::size_t i = 0; i < now.lines.size(); ++i) {
      const std::string& line = now.lines[i].name;
      used[line] = now.lines[i].used;
      if (!quota.reported || !quota.reported->contains(line)) continue;
      used[line] += quota.reported->at(line);
      used[line] -= std::min(used[line], read.lines[i].used);
    }
    items_.store(*sources_.find("ResourceQuota", quota.name), {.status = [&](Writer& writer) {
      writer.key("used").object([&] {
        for (const auto& [line, amount] : used) writer.field(line, amount.str());
      });
    }});
  }

  void save_budgets() {
    const std::map<Name, std::int64_t> read = recount_budgets(before_);
    for (const auto& [name, allowed] : recount_budgets(after_)) {
      ItemWriter::Patch patch;
      if (allowed != read.at(name) && before_.catalog().find<DisruptionBudget>(name)->allowed) {
        patch.status = [count = allowed](Writer& writer) {
          writer.field("disruptionsAllowed", count);
        };
      }
      items_.store(*sources_.find("PodDisruptionBudget", name), patch);
    }
  }

  // The kinds that no question makes or changes.
  void save_other(const Sources::Entry& source) {
    static const std::set<std::string_view> saved_apart{
        "Pod",           "Node",          "ResourceQuota",        "PodDisruptionBudget",
        "StorageClass",  "CSINode",       "PersistentVolume",     "PersistentVolumeClaim",
        "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"};
    const std::string& kind = source.kind.str();
    if (source.is_custom || saved_apart.contains(kind) || find_kind(kind, "")->makes_pods()) return;
    if (!is_outdated(source)) items_.store(source);
  }

  // Of what others have said about the cluster as it was.
  bool is_outdated(const Sources::Entry& source) const {
    const Catalog& catalog = after_.catalog();
    if (source.kind == "NodeMetrics") {
      return changed_nodes_.contains(source.key.name) || has_gone(source.key.name);
    }
    if (source.kind == "Event") {
      const WarningEvent& event = *catalog.find<WarningEvent>(source.key);
      if (event.kind != "Pod" ||
          pod_in(before_, event.about.ns, event.about.name.str()) == nullptr) {
        return false;
      }
      const Pod* pod = pod_in(after_, event.about.ns, event.about.name.str());
      return pod == nullptr || !is_as_read(*pod);
    }
    if (source.kind != "VolumeAttachment") return false;
    const VolumeAttachment& attachment = *before_.catalog().find<VolumeAttachment>(source.key);
    return has_gone(attachment.node) ||
           (is_used(before_, attachment) && !is_used(after_, attachment));
  }

  static bool is_used(const Cluster& cluster, const VolumeAttachment& attachment) {
    const std::optional<HostId> host = cluster.find_node(attachment.node);
    return host && std::ranges::any_of(cluster.pods_on(*host), [&](PodId id) {
             return std::ranges::any_of(*cluster.pod(id).spec->mounts, [&](const Mount& mount) {
               const Claim* claim = cluster.catalog().claim_behind(cluster.pod(id), mount);
               return claim != nullptr && claim->volume == attachment.volume;
             });
           });
  }

  template <typename T>
  void save_changing(std::string_view kind) {
    for (const auto& [name, object] : after_.catalog().all<T>()) {
      if (has_gone(node_of(object))) continue;
      const Sources::Entry* source = sources_.find(kind, name);
      if (source == nullptr) {
        items_.encode(kind, object);
      } else {
        save_known(kind, *source, object);
      }
    }
  }

  static Symbol node_of(const CsiNode& drivers) { return drivers.name.name; }
  static Symbol node_of(const ResourceSlice& slice) { return slice.reach.value_or(Reach()).node; }
  static Symbol node_of(const auto& /*object*/) { return {}; }

  // A manifest of a claim may be only a change to one that exists.
  template <typename T>
  void save_known(std::string_view kind, const Sources::Entry& source, const T& object) {
    const T* read = before_.catalog().find<T>(object.name);
    const bool is_claim = kind.find("Claim") != std::string_view::npos;
    if (read == nullptr || *read != object || (is_claim && source.is_manifest)) {
      return items_.encode(kind, object);
    }
    items_.store(source);
  }

  // Only its binding can have changed.
  void save_known(std::string_view /*kind*/, const Sources::Entry& source, const Volume& volume) {
    if (*before_.catalog().find<Volume>(volume.name) == volume) return items_.store(source);
    items_.store(source, {.spec = [&](Writer& writer) { encode_claim_reference(writer, volume); },
                          .status = [&](Writer& writer) { encode_phase(writer, volume); }});
  }

  // Its age decides which of several is the default, and a manifest does not state that.
  void save_known(std::string_view /*kind*/, const Sources::Entry& source,
                  const StorageClass& storage_class) {
    items_.store(source, {.metadata = [&](Writer& writer) {
                   write_time(writer, "creationTimestamp", storage_class.created);
                 }});
  }

  ItemWriter items_;
  const Sources& sources_;
  const Cluster& before_;
  const Scenario& scenario_;
  what_if::Simulation simulation_;
  Cluster& after_;
  // Those that have other pods than they had.
  std::set<Symbol> changed_nodes_;
};

// Unlike a server's snapshot it keeps the patch, which kubelets may have shown.
std::string recorded_release(const Version& version) {
  if (version.source == Version::Source::kDefault) return "";
  return version.patch == Version().patch ? version.str()
                                          : fmt::format("{}.{}", version.str(), version.patch);
}

}  // namespace

std::vector<Unchecked> begin_result(Writer& writer, const Sources& sources, const Cluster& before,
                                    Scenario& scenario) {
  begin_snapshot(writer, recorded_release(before.features().stated));
  std::vector<Unchecked> gaps = ResultSaver(writer, sources, before, scenario).run();
  // Reading the result would not find most of these again.
  std::ranges::copy_if(scenario.unchecked(), std::back_inserter(gaps),
                       [](const Unchecked& gap) { return gap.kind != Unchecked::Kind::kVersion; });
  return gaps;
}

void end_result(Writer& writer, const Cluster& before, std::vector<Unchecked> gaps) {
  end_snapshot(writer, {.knows_storage = before.knows_storage(),
                        .devices = before.device_gap().str(),
                        .unknown = std::move(gaps)});
}

}  // namespace berth::kube
