#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "kube/scheduler/profile.h"
#include "ledger/score_column.h"

namespace berth::kube {

// For each shape of request, every node's fit and resource scores. Such a column is mended for the
// nodes that have changed since it was last used, or worked out afresh where that is quicker.
class ShapeCache {
 public:
  explicit ShapeCache(View& view) : view_(view) {}

  // Valid until the next call. A node that lacks room does not fit in it, and one that the pod
  // could never have because of a taint may not: those stay empty, and would head every search.
  ScoreColumn& column_for(const Profile& profile, const Pod& pod);

 private:
  struct Shape {
    const Profile* profile = nullptr;
    Amounts requests;
    std::array<Amount, 2> padded{};
    // A bit for each of the first groups of taints, if it keeps the pod out. The last is the
    // cordon.
    std::uint64_t barred = 0;

    BERTH_VALUE(Shape, profile, requests, padded, barred)
  };
  struct Entry {
    ScoreColumn column;
    HostSet open;
    std::uint64_t revision = 0;
    std::uint64_t last_used = 0;
  };

  std::uint64_t barred_for(const Profile& profile, const Pod& pod) const;
  bool is_open(HostId host, std::uint64_t barred) const;
  void compute(const Shape& shape, const Footprint& footprint, Rows rows, Score* scores) const;
  // Those in rows_, exactly.
  void rescore_rows(const Shape& shape, const Footprint& footprint, Entry& entry);
  void rewrite(const Shape& shape, const Footprint& footprint, Entry& entry);
  bool mend(const Shape& shape, const Footprint& footprint, Entry& entry);
  Entry& admit(const Shape& shape);

  View& view_;
  std::uint64_t generation_ = 0;
  std::uint64_t clock_ = 0;
  absl::flat_hash_map<Shape, std::unique_ptr<Entry>> entries_;
  // A shape gets a column of its own only when it comes a second time. Until then it borrows this.
  Entry passing_;
  std::vector<std::size_t> seen_ = std::vector<std::size_t>(1024);
  std::vector<HostId> rows_;
  std::vector<Score> scores_;
};

}  // namespace berth::kube
