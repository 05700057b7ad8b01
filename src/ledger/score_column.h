#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ledger/aligned.h"
#include "ledger/host_set.h"
#include "ledger/kernels.h"

namespace berth {

// A score for each host, under a 64-way tree of maxima, so that finding the best host of a set
// looks only at the blocks that could hold it. A negative score means that the host does not fit.
class ScoreColumn {
 public:
  struct Best {
    HostId host;
    Score score;
  };

  // To replace every score: write them into the span that this returns, then call finish(), which
  // makes the hosts outside its set unfit.
  std::span<Score> rewrite(std::size_t width);
  void finish(const HostSet& open);

  void set(HostId host, Score score);
  // Starts to load what set() will need.
  void prefetch(HostId host) const { __builtin_prefetch(&levels_.front()[index(host)], 1); }

  Score operator[](HostId host) const { return levels_.front()[index(host)]; }
  const HostSet& fitting() const { return fitting_; }

  // A bit for each host of the block whose score is above `floor`.
  std::uint64_t block_above(std::size_t block, Score floor) const {
    return kernels().block_above(&levels_.front()[block * kBlock], floor);
  }
  // Replaces the list with the hosts whose score is above `floor`.
  void list_above(Score floor, std::vector<HostId>& hosts) const;
  // The lowest-numbered of the best hosts in the set, if its score is above `floor` (at least -1).
  std::optional<Best> best_of(const HostSet& hosts, Score floor);

 private:
  // Returns the maximum of the block, whatever the set.
  Score search(std::size_t level, std::size_t block, const HostSet& hosts, Best& best);

  // levels_[0] holds the scores. Above it, an entry is at least the maximum of its block in the
  // level below: set() only raises such bounds, and a search lowers those that it visits.
  std::vector<Aligned<Score>> levels_;
  HostSet fitting_;
};

}  // namespace berth
