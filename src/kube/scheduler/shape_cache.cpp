#include "kube/scheduler/shape_cache.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace berth::kube {
namespace {

constexpr std::size_t kMostColumns = 512;
constexpr std::size_t kMostCells = std::size_t{1} << 27;

std::optional<Blend> blend_for(const Filtering& filtering) {
  const Footprint& footprint = filtering.pod().footprint();
  Blend blend;
  for (const ResourceName& resource : {kCpu, kMemory}) {
    Blend::Part& part = blend.parts[index(resource)];
    part.amount = footprint.requests[resource];
    part.must_fit = part.amount != 0 && filtering.profile().room_rule() != nullptr;
  }
  for (const auto& [plugin, weight] : filtering.profile().ledger_scorers()) {
    if (!plugin->rule->add_to_blend(footprint, weight, blend)) return std::nullopt;
  }
  return blend;
}

// Visits the needs that a blend leaves out: all but cpu and memory.
template <typename Visit>
void for_each_other_need(const Filtering& filtering, const Cluster& cluster, Visit visit) {
  filtering.profile().for_each_need(cluster, filtering.pod(), std::nullopt,
                                    [&](const ResourceName& resource, Amount amount) {
                                      if (!resource.is_compute()) visit(resource, amount);
                                    });
}

}  // namespace

ScoreColumn& ShapeCache::column_for(const Filtering& filtering) {
  const PodSpec& spec = *filtering.pod().spec;
  const Shape shape{&filtering.profile(), spec.footprint.requests, spec.footprint.padded_incoming,
                    spec.tolerations};
  const auto found = entries_.find(shape);
  Entry& entry = found != entries_.end() ? *found->second : admit(shape);
  if (found == entries_.end() || !mend(filtering, entry)) rewrite(filtering, entry);
  entry.revision = view_.cluster().revision();
  entry.last_used = ++clock_;
  return entry.column;
}

ShapeCache::Entry& ShapeCache::admit(const Shape& shape) {
  const std::size_t hash = absl::HashOf(shape);
  if (std::exchange(seen_[hash % seen_.size()], hash) != hash) return passing_;
  if (entries_.size() < std::min(kMostColumns, 1 + kMostCells / view_.sets().width())) {
    return *(entries_[shape] = std::make_unique<Entry>());
  }
  const auto oldest = std::ranges::min_element(
      entries_, {}, [](const auto& each) { return each.second->last_used; });
  std::unique_ptr<Entry> reused = std::move(oldest->second);
  entries_.erase(oldest);
  return *(entries_[shape] = std::move(reused));
}

void ShapeCache::compute(const Filtering& filtering, Rows rows, Score* scores) const {
  const NodeLedger& ledger = view_.cluster().ledger();
  const Pod& pod = filtering.pod();
  absl::InlinedVector<Demand, 6> demands;
  filtering.profile().for_each_need(
      view_.cluster(), pod, std::nullopt, [&](const ResourceName& resource, Amount amount) {
        demands.push_back(ledger.demand(Account::kUsed, resource, amount));
      });
  kernels().start_scores(demands, rows, scores);
  for (const auto& [plugin, weight] : filtering.profile().ledger_scorers()) {
    plugin->rule->add_scores(pod.footprint(), ledger, rows, weight, scores);
  }
}

void ShapeCache::find_tolerated(const Filtering& filtering, Entry& entry) const {
  entry.tolerated = view_.cluster().nodes();
  filtering.keep_tolerated(entry.tolerated);
}

void ShapeCache::estimate_rows(const Filtering& filtering, Entry& entry) {
  const NodeLedger& ledger = view_.cluster().ledger();
  const std::optional<Gauges> gauges = ledger.gauges();
  if (!entry.blend || !gauges) return;
  scores_.resize(std::max(scores_.size(), rows_.size()));
  kernels().estimate_listed(*entry.blend, *gauges, rows_, scores_.data());
  for_each_other_need(filtering, view_.cluster(), [&](const ResourceName& resource, Amount amount) {
    const Demand demand = ledger.demand(Account::kUsed, resource, amount);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const std::size_t row = index(rows_[i]);
      if (amount > demand.capacity[row] - demand.used[row]) scores_[i] = kNoFit;
    }
  });
  std::size_t unsettled = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const Score score = entry.tolerated.contains(rows_[i]) ? scores_[i] : kNoFit;
    if (score == kDoubtful) {
      rows_[unsettled++] = rows_[i];
    } else {
      entry.column.set(rows_[i], score);
    }
  }
  rows_.resize(unsettled);
}

void ShapeCache::rescore_rows(const Filtering& filtering, Entry& entry) {
  if (rows_.empty()) return;
  scores_.resize(std::max(scores_.size(), blocks_for(rows_.size()) * kBlock));
  compute(filtering, {rows_.size(), rows_.data()}, scores_.data());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    entry.column.set(rows_[i], entry.tolerated.contains(rows_[i]) ? scores_[i] : kNoFit);
  }
}

void ShapeCache::rewrite(const Filtering& filtering, Entry& entry) {
  const NodeLedger& ledger = view_.cluster().ledger();
  const std::span<Score> scores = entry.column.rewrite(view_.sets().width());
  find_tolerated(filtering, entry);
  entry.blend = blend_for(filtering);
  const std::optional<Gauges> gauges = ledger.gauges();
  if (!entry.blend || !gauges) {
    compute(filtering, {scores.size()}, scores.data());
    return entry.column.finish(entry.tolerated);
  }
  open_ = entry.tolerated;
  for_each_other_need(filtering, view_.cluster(), [&](const ResourceName& resource, Amount amount) {
    ledger.keep_fitting(resource, amount, open_);
  });
  kernels().estimate(*entry.blend, *gauges, open_.words(), scores.data());
  entry.column.finish(open_);
  entry.column.list_above(kDoubtful - 1, rows_);
  rescore_rows(filtering, entry);
}

bool ShapeCache::mend(const Filtering& filtering, Entry& entry) {
  // A row that is gathered costs about as much as eight in a dense pass.
  const std::size_t width = view_.sets().width();
  const auto changes = view_.cluster().changes_since(entry.revision);
  if (!changes || changes->size() > width / 8 || entry.tolerated.width() != width) return false;
  rows_.clear();
  bool nodes_changed = false;
  for (const Change& change : *changes) {
    if (change.is_of<DeviceClass>()) return false;
    if (!change.is_of_a_host()) continue;
    if (rows_.empty() || rows_.back() != change.host) rows_.push_back(change.host);
    entry.column.prefetch(change.host);
    nodes_changed |= change.kind == Change::Kind::kNode;
  }
  if (nodes_changed) find_tolerated(filtering, entry);
  estimate_rows(filtering, entry);
  rescore_rows(filtering, entry);
  return true;
}

}  // namespace berth::kube
