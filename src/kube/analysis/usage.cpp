#include "kube/analysis/usage.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "kube/analysis/owners.h"

namespace berth::kube {
namespace {

// "web" of "web-5d8f7c". Empty if there is no dash.
std::string_view without_last_word(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  return name.substr(0, dash == std::string_view::npos ? 0 : dash);
}

class UsageGatherer {
 public:
  explicit UsageGatherer(const Cluster& cluster)
      : cluster_(cluster), positions_(cluster.pods().id_limit(), kNone) {
    Owners owners(cluster.catalog());
    absl::flat_hash_map<std::string, std::size_t> known;
    cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (pod.is_static || pod.is_terminating() || (!pod.holds_room() && !pod.is_waiting())) return;
      const std::string& object = owners.of(pod);
      const auto [entry, is_new] = known.try_emplace(object, result_.workloads.size());
      if (is_new) result_.workloads.push_back({object});
      if (is_new && !pod.controller.empty()) file_by_stems(pod, object, entry->second);
      result_.workloads[entry->second].pods.push_back(id);
      positions_[index(id)] = entry->second;
    });
  }

  Usage run(std::span<const PodMetrics> earlier) && {
    const auto& current = cluster_.catalog().all<PodMetrics>();
    for (const auto& [name, sample] : current) {
      const std::optional<PodId> id = cluster_.pods().find(name.ns, name.name.str());
      take(sample, /*is_working=*/!id || cluster_.pod(*id).ready != false);
    }
    // The same file may have been given twice.
    absl::flat_hash_set<std::tuple<Name, std::optional<Timestamp>, Amounts>> seen;
    std::int64_t samples = std::ssize(current);
    for (const PodMetrics& sample : earlier) {
      const auto* latest = cluster_.catalog().find<PodMetrics>(sample.name);
      if (latest != nullptr && *latest == sample) continue;
      if (!seen.emplace(sample.name, sample.time, sample.usage).second) continue;
      take(sample, /*is_working=*/true);
      ++samples;
    }
    const std::int64_t pods = std::max<std::int64_t>(std::ssize(current), 1);
    result_.moments = samples == 0 ? 0 : std::max<std::int64_t>((samples + pods / 2) / pods, 1);
    if (first_) result_.span = seconds_between(*first_, *last_);
    std::ranges::sort(result_.workloads, {}, &WorkloadUsage::object);
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kNone = ~std::size_t{0};

  // The names of its earlier pods start with its own, or with that of the Deployment or CronJob
  // that made its controller. A long name is cut short in them, as in this pod's.
  void file_by_stems(const Pod& pod, const std::string& object, std::size_t position) {
    const std::string name = object.substr(object.rfind('/') + 1);
    by_stem_[{pod.ns, name}].push_back(position);
    if (object.starts_with("replicaset/") || object.starts_with("job/")) {
      by_stem_[{pod.ns, std::string(without_last_word(name))}].push_back(position);
    }
    if (pod.name.size() >= kLongestName) by_stem_[{pod.ns, cut_stem(pod.name)}].push_back(position);
  }

  // The API server leaves room for five random letters.
  static constexpr std::size_t kLongestName = 63;
  static std::string cut_stem(const std::string& name) { return name.substr(0, kLongestName - 5); }

  std::vector<std::size_t> workloads_of(const Name& pod) const {
    if (const std::optional<PodId> id = cluster_.pods().find(pod.ns, pod.name.str())) {
      if (positions_[index(*id)] != kNone) return {positions_[index(*id)]};
    }
    const std::string& name = pod.name.str();
    const std::string_view parent = without_last_word(name);
    for (const std::string& stem :
         {cut_stem(name), std::string(parent), std::string(without_last_word(parent))}) {
      const auto found = by_stem_.find(std::pair(pod.ns, stem));
      if (found != by_stem_.end()) return found->second;
    }
    return {};
  }

  // A pod that crashes or is starting uses less than it needs, so its sample can only raise a peak.
  void take(const PodMetrics& sample, bool is_working) {
    if (sample.time) {
      first_ = std::min(first_.value_or(*sample.time), *sample.time);
      last_ = std::max(last_, sample.time);
    }
    if (sample.containers.empty()) return;
    for (const std::size_t position : workloads_of(sample.name)) {
      WorkloadUsage& workload = result_.workloads[position];
      workload.samples += is_working && sample.usage[kMemory] > 0 ? 1 : 0;
      workload.peak.raise_to(sample.usage);
      for (const auto& [name, used] : sample.containers) workload.containers[name].raise_to(used);
    }
  }

  const Cluster& cluster_;
  Usage result_;
  // Among the workloads: by pod, and by what the name of a pod may start with.
  std::vector<std::size_t> positions_;
  absl::flat_hash_map<std::pair<Symbol, std::string>, std::vector<std::size_t>> by_stem_;
  std::optional<Timestamp> first_;
  std::optional<Timestamp> last_;
};

}  // namespace

Usage gather_usage(const Cluster& cluster, std::span<const PodMetrics> earlier) {
  return UsageGatherer(cluster).run(earlier);
}

}  // namespace berth::kube
