#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "kube/scheduler/filtering.h"
#include "ledger/score_column.h"

namespace berth::kube {

// For each shape of request, every node's fit and resource scores. Such a column is mended for the
// nodes that have changed since it was last used, or worked out afresh where that is quicker.
class ShapeCache {
 public:
  explicit ShapeCache(View& view) : view_(view) {}

  // Valid until the next call. A node does not fit in it if it lacks room, or if the pod's
  // tolerations keep it off: such nodes stay empty, and would head every search.
  ScoreColumn& column_for(const Filtering& filtering);

 private:
  struct Shape {
    const Profile* profile = nullptr;
    Amounts requests;
    std::array<Amount, 2> padded{};
    Interned<Tolerations> tolerations;

    BERTH_VALUE(Shape, profile, requests, padded, tolerations)
  };
  struct Entry {
    ScoreColumn column;
    HostSet tolerated;
    // Unset if its scores cannot be estimated.
    std::optional<Blend> blend;
    std::uint64_t revision = 0;
    std::uint64_t last_used = 0;
  };

  void compute(const Filtering& filtering, Rows rows, Score* scores) const;
  void find_tolerated(const Filtering& filtering, Entry& entry) const;
  // These score the hosts in rows_. The first leaves there those that it has not settled.
  void estimate_rows(const Filtering& filtering, Entry& entry);
  void rescore_rows(const Filtering& filtering, Entry& entry);
  void rewrite(const Filtering& filtering, Entry& entry);
  bool mend(const Filtering& filtering, Entry& entry);
  Entry& admit(const Shape& shape);

  View& view_;
  std::uint64_t clock_ = 0;
  absl::flat_hash_map<Shape, std::unique_ptr<Entry>> entries_;
  // A shape gets a column of its own only when it comes a second time. Until then it borrows this.
  Entry passing_;
  std::vector<std::size_t> seen_ = std::vector<std::size_t>(1024);
  HostSet open_;
  std::vector<HostId> rows_;
  std::vector<Score> scores_;
};

}  // namespace berth::kube
