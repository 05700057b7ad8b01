#include "openstack/placement/cloud/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "openstack/placement/cloud/names.h"

namespace berth::placement {
namespace {

// Keeping a pick, and writing it out, costs this many times more than trying one.
constexpr std::size_t kCostOfAnswer = 20;

}  // namespace

Candidates::Candidates(const Cloud& cloud, const Query& query, const SearchOptions& options,
                       Budget& budget)
    : slots_(slots_of(query)) {
  TreeSearch search(cloud, query, slots_, budget);
  std::vector<HostId> trees;  // Those that may have more to give.
  for (const HostId root : search.anchors()) trees.push_back(root);
  if (options.shuffle) std::ranges::shuffle(trees, std::minstd_rand(std::random_device()()));

  // A candidate made of sharing providers alone turns up once for each tree that they serve.
  const HostSet& sharers = cloud.with_trait(sharing_trait());
  std::set<std::vector<HostId>> seen_shared;
  const auto is_new = [&](std::span<const HostId> picks) {
    return !std::ranges::all_of(picks, [&](HostId host) { return sharers.contains(host); }) ||
           seen_shared.emplace(picks.begin(), picks.end()).second;
  };

  // In each round, every tree gives its candidates from number `from` up to number `to`.
  std::size_t wanted =
      std::min({query.limit.value_or(SIZE_MAX), options.limit, options.max_candidates + 1});
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t met = 0;
  const TreeSearch::Visitor take = [&](std::span<const HostId> picks) {
    if (met++ >= from && is_new(picks)) {
      budget.spend(kCostOfAnswer * picks.size());
      picks_.insert(picks_.end(), picks.begin(), picks.end());
      --wanted;
    }
    return wanted > 0 && met < to;
  };
  for (; wanted > 0 && !trees.empty(); from = to) {
    to = from + std::max<std::size_t>(1, wanted / trees.size());
    std::size_t unfinished = 0;
    for (std::size_t tree = 0; tree < trees.size() && wanted > 0; ++tree) {
      met = 0;
      if (!search.visit(trees[tree], take)) trees[unfinished++] = trees[tree];
    }
    trees.resize(unfinished);
  }
  if (size() > options.max_candidates) {
    throw SearchTooLarge(
        fmt::format("The query has more than {0} candidates. Give a limit of {0} or less.",
                    options.max_candidates));
  }
}

void Candidates::list_grants(std::size_t candidate, std::vector<Grant>& grants) const {
  grants.clear();
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    const HostId host = picks(candidate)[slot];
    for (const auto& [name, amount] : slots_[slot].resources) {
      auto at = std::ranges::find(grants, host, &Grant::provider);
      while (at != grants.end() && at->provider == host && *at->resource_class != name) ++at;
      if (at != grants.end() && at->provider == host) {
        at->amount += amount;
      } else {
        grants.insert(at, {host, &name, amount});
      }
    }
  }
}

HostSet viable_trees(const Cloud& cloud, const Query& query, Budget& budget) {
  const std::vector<Slot> slots = slots_of(query);
  TreeSearch search(cloud, query, slots, budget);
  const TreeSearch::Visitor stop = [](std::span<const HostId>) { return false; };
  HostSet viable = search.anchors();
  for (const HostId root : viable) {
    if (search.visit(root, stop)) viable.erase(root);
  }
  return viable;
}

}  // namespace berth::placement
