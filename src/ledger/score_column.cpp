#include "ledger/score_column.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace berth {
namespace {
constexpr std::uint64_t kWholeBlock = ~std::uint64_t{0};
}  // namespace

std::span<Score> ScoreColumn::rewrite(std::size_t width) {
  if (levels_.empty() || fitting_.width() != width) {
    fitting_.resize(width);
    levels_.clear();
    levels_.emplace_back(std::max(width, kBlock), kNoFit);
    do {
      levels_.emplace_back(blocks_for(levels_.back().size() / kBlock) * kBlock, kNoFit);
    } while (levels_.back().size() > kBlock);
  }
  return std::span(levels_.front()).first(width);
}

void ScoreColumn::finish(const HostSet& open) {
  const Kernels& kernel = kernels();
  kernel.close_scores(open.words(), levels_[0].data(), fitting_.words().data(), levels_[1].data());
  for (std::size_t level = 2; level < levels_.size(); ++level) {
    const Aligned<Score>& below = levels_[level - 1];
    for (std::size_t block = 0; block < below.size() / kBlock; ++block) {
      levels_[level][block] = kernel.block_max(&below[block * kBlock], kWholeBlock);
    }
  }
}

void ScoreColumn::set(HostId host, Score score) {
  std::size_t at = index(host);
  const Score old = std::exchange(levels_.front()[at], score);
  if ((old < 0) != (score < 0)) fitting_.set(host, score >= 0);
  if (score <= old) return;
  for (std::size_t level = 1; level < levels_.size(); ++level) {
    at /= kBlock;
    levels_[level][at] = std::max(levels_[level][at], score);
  }
}

void ScoreColumn::list_above(Score floor, std::vector<HostId>& hosts) const {
  hosts.clear();
  for (std::size_t block = 0; block < fitting_.words().size(); ++block) {
    if (levels_[1][block] <= floor) continue;
    std::uint64_t above = block_above(block, floor);
    for (; above != 0; above &= above - 1) {
      hosts.push_back(host_at(block * kBlock + std::countr_zero(above)));
    }
  }
}

std::optional<ScoreColumn::Best> ScoreColumn::best_of(const HostSet& hosts, Score floor) {
  if (hosts.width() == 0) return std::nullopt;
  Best best{HostId{}, floor};
  search(levels_.size() - 1, 0, hosts, best);
  return best.score > floor ? std::optional(best) : std::nullopt;
}

Score ScoreColumn::search(std::size_t level, std::size_t block, const HostSet& hosts, Best& best) {
  const Kernels& kernel = kernels();
  Score* const scores = &levels_[level][block * kBlock];
  if (level == 0) {
    const std::uint64_t members = hosts.words()[block];
    const Score top = kernel.block_max(scores, members);
    if (top > best.score) {
      const int lane = std::countr_zero(members & kernel.block_above(scores, top - 1));
      best = {host_at(block * kBlock + lane), top};
    }
  } else {
    for (std::uint64_t open = kernel.block_above(scores, best.score); open != 0;) {
      const int lane = std::countr_zero(open);
      open &= open - 1;
      const std::size_t child = block * kBlock + lane;
      if (level == 1 && hosts.words()[child] == 0) continue;
      const Score before = best.score;
      scores[lane] = search(level - 1, child, hosts, best);
      if (best.score != before) open &= kernel.block_above(scores, best.score);
    }
  }
  return kernel.block_max(scores, kWholeBlock);
}

}  // namespace berth
