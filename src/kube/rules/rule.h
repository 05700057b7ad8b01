#pragma once

#include "kube/cluster/view.h"
#include "kube/rules/candidates.h"
#include "kube/rules/tally.h"
#include "ledger/kernels.h"

namespace berth::kube {

inline constexpr Score kMaxScore = 100;

// The least and the most raw points among the nodes that fit.
struct PointRange {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();

  // Passes over Tally::kIgnored, as every comparison with it is false.
  void include(double points) {
    if (points < least) least = points;
    if (points > most) most = points;
  }
};

// One of kube-scheduler's plugins. A rule holds only its settings, and formats no text but that of
// a refusal. It may borrow sets from the view's pool, which its caller takes back.
class Rule {
 public:
  virtual ~Rule() = default;

  // What is checked before any rule's filter(), and whose reasons come first.
  virtual void prefilter(const Pod&, View&, Candidates&) const {}
  virtual void filter(const Pod&, View&, Candidates&) const {}

  // Gives raw points to the nodes that fit. Returns false if it has nothing to say about the pod.
  virtual bool score(const Pod&, View&, const HostSet& /*feasible*/, Tally&) const { return false; }
  // From raw points to 0..kMaxScore. As the points grow, the score must move one way only.
  virtual Score normalise(const Pod&, double points, PointRange) const {
    return static_cast<Score>(points);
  }

  // In place of score(), for a rule that needs only a node's own row of the ledger and the pod's
  // footprint: the engine keeps these scores for the next pod with that footprint.
  virtual bool scores_from_ledger() const { return false; }
  virtual void add_scores(const Footprint&, const NodeLedger&, Rows, Score /*weight*/,
                          Score*) const {}
};

// A share of the most points, in whole percent: kube-scheduler's default way to normalise.
inline Score share_of_most(double points, PointRange range) {
  const auto most = static_cast<std::int64_t>(range.most);
  return most == 0 ? 0 : static_cast<Score>(kMaxScore * static_cast<std::int64_t>(points) / most);
}

}  // namespace berth::kube
