#include "kube/scheduler/shape_cache.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

namespace berth::kube {
namespace {

constexpr std::size_t kMostColumns = 512;
constexpr std::size_t kMostCells = std::size_t{1} << 27;
constexpr std::size_t kCordonBit = 63;

}  // namespace

ScoreColumn& ShapeCache::column_for(const Profile& profile, const Pod& pod) {
  if (std::exchange(generation_, view_.generation()) != view_.generation()) entries_.clear();
  const Footprint& footprint = pod.footprint();
  const Shape shape{&profile, footprint.requests, footprint.padded_incoming,
                    barred_for(profile, pod)};
  const auto found = entries_.find(shape);
  Entry& entry = found != entries_.end() ? *found->second : admit(shape);
  if (found == entries_.end() || !mend(shape, footprint, entry)) rewrite(shape, footprint, entry);
  entry.revision = view_.cluster().revision();
  entry.last_used = ++clock_;
  return entry.column;
}

ShapeCache::Entry& ShapeCache::admit(const Shape& shape) {
  const std::size_t hash = absl::HashOf(shape);
  if (std::exchange(seen_[hash % seen_.size()], hash) != hash) return passing_;
  if (entries_.size() < std::min(kMostColumns, 1 + kMostCells / view_.sets().room())) {
    return *(entries_[shape] = std::make_unique<Entry>());
  }
  const auto oldest = std::ranges::min_element(
      entries_, {}, [](const auto& each) { return each.second->last_used; });
  std::unique_ptr<Entry> reused = std::move(oldest->second);
  entries_.erase(oldest);
  return *(entries_[shape] = std::move(reused));
}

std::uint64_t ShapeCache::barred_for(const Profile& profile, const Pod& pod) const {
  const Tolerations& tolerations = *pod.spec->tolerations;
  std::uint64_t barred = 0;
  if (profile.filters_with(Plugin::kTaintToleration)) {
    view_.nodes().taints().for_each([&](GroupId group, const Interned<Taints>& taints) {
      if (index(group) < kCordonBit && !may_schedule(tolerations, *taints)) {
        barred |= std::uint64_t{1} << index(group);
      }
    });
  }
  if (view_.nodes().any_cordoned() && profile.filters_with(Plugin::kNodeUnschedulable) &&
      !tolerates(tolerations, kUnschedulableTaint)) {
    barred |= std::uint64_t{1} << kCordonBit;
  }
  return barred;
}

bool ShapeCache::is_open(HostId host, std::uint64_t barred) const {
  const std::size_t group = index(view_.nodes().taints().group_of(host));
  return view_.cluster().nodes().contains(host) &&
         (group >= kCordonBit || (barred >> group & 1) == 0) &&
         (barred >> kCordonBit == 0 || !view_.nodes().cordoned().contains(host));
}

void ShapeCache::compute(const Shape& shape, const Footprint& footprint, Rows rows,
                         Score* scores) const {
  const NodeLedger& ledger = view_.cluster().ledger();
  absl::InlinedVector<Demand, 6> demands;
  const auto need = [&](const ResourceName& resource, Amount amount) {
    if (!shape.profile->checks(resource)) return;
    demands.push_back(ledger.demand(Account::kUsed, resource, amount));
  };
  need(kPods, 1);
  for (const auto& [resource, amount] : footprint.requests) need(resource, amount);
  kernels().start_scores(demands, rows, scores);
  for (const Profile::Scorer& scorer : shape.profile->ledger_scorers()) {
    scorer.rule->add_scores(footprint, ledger, rows, scorer.weight, scores);
  }
}

void ShapeCache::rescore_rows(const Shape& shape, const Footprint& footprint, Entry& entry) {
  if (rows_.empty()) return;
  scores_.resize(std::max(scores_.size(), blocks_for(rows_.size()) * kBlock));
  compute(shape, footprint, {rows_.size(), rows_.data()}, scores_.data());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    entry.column.set(rows_[i], entry.open.contains(rows_[i]) ? scores_[i] : kNoFit);
  }
}

void ShapeCache::rewrite(const Shape& shape, const Footprint& footprint, Entry& entry) {
  const std::span<Score> scores = entry.column.rewrite(view_.sets().room());
  compute(shape, footprint, {.count = scores.size(), .may_doubt = true}, scores.data());

  entry.open = view_.cluster().nodes();
  if (shape.barred >> kCordonBit != 0) entry.open -= view_.nodes().cordoned();
  for (std::size_t group = 0; group < kCordonBit; ++group) {
    if ((shape.barred >> group & 1) != 0) {
      view_.nodes().taints().remove_members(static_cast<GroupId>(group), entry.open);
    }
  }
  entry.column.finish(entry.open);
  entry.column.list_above(kDoubtful - 1, rows_);
  rescore_rows(shape, footprint, entry);
}

bool ShapeCache::mend(const Shape& shape, const Footprint& footprint, Entry& entry) {
  // A row that is gathered costs about as much as eight in a dense pass.
  const auto changes = view_.cluster().changes_since(entry.revision);
  if (!changes || changes->size() > view_.sets().room() / 8) return false;
  rows_.resize(changes->size());
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const auto [host, pod] = (*changes)[i];
    rows_[i] = host;
    if (pod == Cluster::kNoPod) entry.open.set(host, is_open(host, shape.barred));
  }
  rescore_rows(shape, footprint, entry);
  return true;
}

}  // namespace berth::kube
